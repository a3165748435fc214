import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { Redis } from "ioredis";
import pg from "pg";

/** @typedef {{id: number, name: string, cents: number, stock: number}} Product */

const db = new pg.Pool({ connectionString: process.env.DATABASE_URL, idleTimeoutMillis: 0 });
const cache = new Redis(process.env.REDIS_URL ?? "redis://localhost");

// Both reconnect by themselves if a service is restarted.
db.on("error", console.error);
cache.on("error", console.error);
await Promise.all([db.query("select"), cache.ping()]);

const api = new Hono().basePath("/api");

api.get("/products", async (c) => {
  const { rows } = await db.query(
    "select * from products where name ilike '%' || $1 || '%' order by id limit 12",
    [c.req.query("q") ?? ""],
  );
  return c.json(rows);
});

api.get("/products/:id{[0-9]{1,9}}", async (c) => {
  const { rows } = await db.query("select * from products where id = $1", [c.req.param("id")]);
  return rows[0] ? c.json(rows[0]) : c.notFound();
});

api.post("/products/:id{[0-9]{1,9}}/buy", async (c) => {
  const { rows } = await db.query(
    "update products set stock = stock - 1 where id = $1 and stock > 0 returning *",
    [c.req.param("id")],
  );
  if (!rows[0]) return c.text("Not in stock", 409);
  await cache.incr("sales");
  return c.json(rows[0]);
});

api.get("/sales", async (c) => c.json(Number(await cache.get("sales"))));

serve({ fetch: api.fetch, hostname: "127.0.0.1", port: 3000 });
