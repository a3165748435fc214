/** @import { Product } from "../api/server.js" */

const search = /** @type {HTMLInputElement} */ (document.querySelector("#search"));
const products = /** @type {HTMLUListElement} */ (document.querySelector("#products"));
const sales = /** @type {HTMLOutputElement} */ (document.querySelector("#sales"));

/** @param {string} path */
const get = async (path) => (await fetch(`/api${path}`)).json();

/** @param {Product} product */
function card({ id, name, cents, stock }) {
  const buy = document.createElement("button");
  buy.textContent = stock ? `$${(cents / 100).toFixed(2)} · ${stock} left` : "Sold out";
  buy.disabled = !stock;
  buy.onclick = () => fetch(`/api/products/${id}/buy`, { method: "POST" }).then(show);

  const item = document.createElement("li");
  item.append(name, buy);
  return item;
}

async function show() {
  const query = search.value;
  const [found, sold] = await Promise.all([get(`/products?q=${encodeURIComponent(query)}`), get("/sales")]);
  if (query !== search.value) return; // a newer search is under way
  products.replaceChildren(...found.map(card));
  sales.value = sold;
}

search.oninput = show;
await show();
