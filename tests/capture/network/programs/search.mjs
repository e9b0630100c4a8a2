// A Node program that calls its engines with fetch, in the way that its input names.
import { text } from "node:stream/consumers";

const input = JSON.parse(await text(process.stdin));
const url = process.env.URL;

async function get(name, wait, options) {
  const response = await fetch(`${url}/?name=${name}&wait=${wait}`, options);
  return (await response.json()).name;
}

const ways = {
  plain: async () => [
    await (await fetch(url + "/search?q=a")).json(),
    await (await fetch(url + "/stream")).text(),
    await (await fetch(url, { method: "POST", body: "中" })).json(),
    (await fetch(process.env.PLAIN, { method: "HEAD" })).status,
  ],
  race: async () => {
    const order = [];
    await Promise.all([0.6, 0, 0.3].map((wait) => get(wait, wait).then((name) => order.push(name))));
    return order;
  },
  aborts: () => get("hung", 30, { signal: AbortSignal.timeout(700) }).catch((error) => error.name),
  too_late: () => Promise.race([get("late", 1.2), new Promise((done) => setTimeout(done, 600, "too late"))]),
};
console.log(JSON.stringify(await ways[input.way]()));
