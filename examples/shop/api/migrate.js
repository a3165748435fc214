import { readFile } from "node:fs/promises";
import pg from "pg";

const db = new pg.Client(process.env.DATABASE_URL);
await db.connect();
await db.query(await readFile(new URL("schema.sql", import.meta.url), "utf8"));
await db.end();
