// Sends Node's fetch, http and https to evalkit's proxy, even where they ignore the proxy variables.
//
// Each connection that they open goes to the proxy instead, without TLS, and begins with one line that says
// where it was meant to go. relay.py reads that line. Other sockets are left alone.
"use strict";

const channels = require("node:diagnostics_channel");
const http = require("node:http");
const https = require("node:https");
const net = require("node:net");
const tls = require("node:tls");

const proxy = new URL(process.env.EVALKIT_PROXY || "http://none");
const allowed = (process.env.no_proxy || "").toLowerCase().split(",");
const { connect } = net;

/** Return a socket to the proxy, or null if this connection is to be made as it is. */
function viaProxy(options, isSecure) {
  if (options.socketPath || options.socket || !options.port) return null;
  const name = (options.host || "localhost").toLowerCase();
  const host = net.isIPv6(name) ? `[${name}]` : name;
  const address = `${host}:${options.port}`;
  if (address === proxy.host || allowed.includes(host) || allowed.includes(address)) return null;

  const socket = connect({ host: proxy.hostname, port: proxy.port, timeout: options.timeout, noDelay: true });
  const origin = new URL(`${isSecure ? "https" : "http"}://${address}`).origin;
  socket.write(`EVALKIT ${proxy.username}:${proxy.password} ${origin}\n`);
  if (isSecure) {
    Object.assign(socket, { encrypted: true, authorized: true });
    socket.once("connect", () => socket.emit("secureConnect"));
  }
  return socket;
}

function patchAgent({ prototype }, isSecure) {
  const { createConnection } = prototype;
  prototype.createConnection = function (...args) {
    const usesProxy = this.options.proxyEnv; // a newer Node reads the variables itself
    return (!usesProxy && viaProxy(args[0], isSecure)) || createConnection.apply(this, args);
  };
}

// undici, on which fetch stands, announces each connection right before it makes it.
let isAnnounced = false;
const announcements = channels.channel("undici:client:beforeConnect");

function announce() {
  isAnnounced = true;
  queueMicrotask(() => (isAnnounced = false));
}

function patchConnect(module, isSecure) {
  const original = module.connect;
  module.connect = function (...args) {
    const isUndicis = isAnnounced;
    isAnnounced = false;
    return (isUndicis && viaProxy(args[0], isSecure)) || original.apply(this, args);
  };
}

if (proxy.port) {
  announcements.subscribe(announce);
  patchConnect(net, false);
  patchConnect(tls, true);
  patchAgent(http.Agent, false);
  patchAgent(https.Agent, true);
}
module.exports = announcements; // an old Node drops a channel that nothing refers to
