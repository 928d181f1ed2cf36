import type { Dispatcher } from "undici";

/** The variables that name a proxy. */
export const proxyVariables: readonly string[] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

const dispatchers = new Map<string, Dispatcher>();

/** The host names of this machine. */
export const loopback: RegExp = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/;

/** `fetch`, through the proxy that `HTTPS_PROXY` or `HTTP_PROXY` names, unless the host is loopback or in `NO_PROXY`. */
export const proxiedFetch: typeof fetch = async (input, init) => {
  const proxies = proxyVariables.map((name) => process.env[name] ?? "").join("");
  if (!proxies || loopback.test(new URL(input instanceof Request ? input.url : input).hostname)) {
    return fetch(input, init);
  }
  const { EnvHttpProxyAgent } = await import("undici");
  const dispatcher = dispatchers.get(proxies) ?? new EnvHttpProxyAgent();
  dispatchers.set(proxies, dispatcher);
  // Node's types describe its own copy of undici; the two copies agree at run time.
  return fetch(input, { ...init, dispatcher } as unknown as RequestInit);
};
