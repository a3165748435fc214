// Serves mcp.sh over HTTP, with a request's Authorization for its token.
const { execFileSync } = require("node:child_process");
const { text } = require("node:stream/consumers");
const { HOME, PATH } = process.env;

require("node:http").createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const input = `${await text(request)}\n`;
  const answer = execFileSync("bash", [`${HOME}/mcp.sh`, "web"], { input, env: { HOME, PATH, TOKEN: request.headers.authorization } });
  response.writeHead(answer.length ? 200 : 202, { "content-type": "application/json" }).end(answer);
}).listen(7000);
