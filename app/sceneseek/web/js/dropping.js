// One picture dropped or pasted anywhere is a query. Anything more, or anything dropped on "Add photos", is for the library.

import { add } from "./adding.js";
import { $ } from "./dom.js";
import { toast } from "./messages.js";
import { searchByFile } from "./state.js";

const ARCHIVE = /\.(zip|tar|tgz|gz|bz2|xz)$/i;

async function* filesIn(entry) {
  if (entry.isFile)
    return yield { name: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) };
  const reader = entry.createReader();
  const read = () => new Promise((...settle) => reader.readEntries(...settle));
  for (let some = await read(); some.length; some = await read()) {
    for (const inner of some) yield* filesIn(inner);
  }
}

async function receive(transfer) {
  const { role } = document.body.dataset;
  const items = [...transfer.items]
    .filter(({ kind }) => kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  if (!role || !items.length) return;
  const [[first, file]] = items;
  if (items.length === 1 && !first?.isDirectory && !ARCHIVE.test(file.name) && !$("#adding").open)
    return searchByFile(file);
  if (role !== "write") return toast("This key cannot add photos. Drop one picture to search by it.");
  const files = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) for await (const found of filesIn(entry)) files.push(found);
    else files.push({ name: file.name, file });
  }
  add(files);
}

const highlight = (on) => document.body.classList.toggle("dragging", on);

addEventListener("dragover", (event) => {
  event.preventDefault();
  highlight(event.dataTransfer.types.includes("Files"));
});
addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || highlight(false));
addEventListener("drop", (event) => {
  event.preventDefault();
  highlight(false);
  receive(event.dataTransfer);
});
addEventListener("paste", ({ clipboardData }) => receive(clipboardData));
