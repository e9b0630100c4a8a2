// Calls an engine in each of Node's own ways, and then a server of its own.
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

const { URL: secure, PLAIN: plain } = process.env;
const get = (module, url) => new Promise((done, fail) => module.get(url, done).on("error", fail)).then(text);
const fetched = async (url, options) => (await fetch(url, options)).text();

const server = http.createServer((_, response) => response.end("own server"));
await new Promise((done) => server.listen(0, "127.0.0.1", done));
const answers = [
  await fetched(`${secure}/?name=fetch`, { method: "POST", body: "中" }),
  await fetched(`${secure}/stream`),
  await fetched(`${plain}/?name=plain`),
  await get(https, `${secure}/?name=https`),
  await get(http, `${plain}/?name=http`),
  await fetched(`http://127.0.0.1:${server.address().port}`),
  process.title,
];
console.log(JSON.stringify(answers));
process.exit();
