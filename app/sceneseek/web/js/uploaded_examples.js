// Uploaded examples. Each has a token that stands for it in the URL, and is kept in the browser for a day.

const DAY = 24 * 3600 * 1000;
const files = new Map();

export const isUpload = (example) => example.startsWith("u");

/** Runs one request on IndexedDB. Where that is unavailable, `files` still has them until the page is left. */
function withStore(request) {
  return new Promise((resolve) => {
    const opening = indexedDB.open("sceneseek");
    opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
    opening.onerror = () => resolve();
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("uploads", "readwrite");
      const made = request(transaction.objectStore("uploads"));
      transaction.oncomplete = transaction.onabort = () => resolve(made.result);
      opening.result.close();
    };
  });
}

/** Keeps a copy of the bytes, since a picked file can no longer be read once it has been moved. */
export async function keep(picked) {
  const file = new File([await picked.arrayBuffer()], picked.name);
  const token = `u${Date.now()}${Math.random().toString(36).slice(2, 6)}`;
  files.set(token, file);
  withStore((store) => store.put(file, token));
  return token;
}

export async function fileOf(token) {
  files.set(token, files.get(token) ?? (await withStore((store) => store.get(token))));
  if (!files.get(token)) throw new Error("The uploaded picture is no longer in this browser. Pick it again.");
  return files.get(token);
}

export const forgetUploads = (age = 0) =>
  withStore((store) => store.delete(IDBKeyRange.upperBound(`u${Date.now() - age}~`)));

forgetUploads(DAY);
