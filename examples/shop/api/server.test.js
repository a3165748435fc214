// These tests talk to the running shop, through Vite, as `hangar sb verify` finds it.
import assert from "node:assert/strict";
import { test } from "node:test";

/** @import { Product } from "./server.js" */

const api = "http://localhost:5173/api";

/** @param {string} path */
const get = async (path) => (await fetch(api + path)).json();

test("the last of 100,000 products is there", async () => {
  assert.equal((await get("/products/100000")).name, "Amber steel compass");
});

test("a search finds only what was asked for", async () => {
  /** @type {Product[]} */
  const found = await get("/products?q=KITE");
  assert.equal(found.length, 12);
  assert.ok(found.every(({ name }) => name.endsWith("kite")));
});

test("a product sells until its stock runs out", async () => {
  const product = `/products/${1000 + (await get("/sales"))}`; // a new one for each run
  const [{ stock }, sales] = [await get(product), await get("/sales")];
  const buy = async () => (await fetch(`${api}${product}/buy`, { method: "POST" })).status;

  const answers = await Promise.all(Array.from({ length: stock + 1 }, buy));

  assert.deepEqual(answers.sort(), [...Array(stock).fill(200), 409]);
  assert.equal(await get("/sales"), sales + stock);
});
