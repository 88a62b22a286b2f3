// The app's source of data: its server.

import { reasonOf } from "../lib/dom.js";

const POLL_MS = 1000;
const POLL_WHILE_SCANNING_MS = 300;

/** @returns {Source} */
export function serverSource() {
  const given = new URLSearchParams(location.search).get("token");
  if (given && keep(given)) history.replaceState(history.state, "", `/${location.hash}`);

  /** @param {string} name @param {object} question */
  async function ask(name, question) {
    const headers = { authorization: `Bearer ${kept() ?? given}`, "content-type": "application/json" };
    const response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(question) }).catch(
      () => {
        throw new Error("Pulse has stopped. Run pulse ui to go on.");
      },
    );
    const answer = await response.json().catch(() => ({ error: "Pulse could not answer. Its terminal says why." }));
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  return {
    ask,
    watch: (callback) => poll(ask, callback),
    outline: (key) => ask("outline", { key }),
    rows: async (key, start, end, brief) => (await ask("rows", { key, start, end, brief })).rows,
    search: (query, keys, limit) => ask("search", { query, keys, limit }),
  };
}

/**
 * Keeps the token out of the address, and so out of bookmarks. False if the browser allows no storage.
 * @param {string} token
 */
function keep(token) {
  try {
    localStorage.setItem("token", token);
    return true;
  } catch {
    return false;
  }
}

function kept() {
  try {
    return localStorage.getItem("token");
  } catch {
    return null;
  }
}

/**
 * Asks for what changed, for as long as the page is visible.
 * @param {NonNullable<Source["ask"]>} ask
 * @param {Parameters<Source["watch"]>[0]} callback
 */
async function poll(ask, callback) {
  /** @type {Map<string, Summary>} */
  const known = new Map();
  let after = -1;
  for (;;) {
    const answer = await ask("sessions", { after }).catch((error) => ({
      error: reasonOf(error),
      progress: null,
      revision: -1,
    }));
    if (after < 0 && answer.sessions) known.clear();
    for (const session of answer.sessions ?? []) known.set(session.key, session);
    const haveSomeGone = answer.sessions && answer.count !== known.size;
    after = haveSomeGone ? -1 : answer.revision;
    if (haveSomeGone) continue;
    callback(answer.sessions ? { sessions: [...known.values()], about: answer.about } : null, answer);
    await new Promise((resume) => setTimeout(resume, answer.progress ? POLL_WHILE_SCANNING_MS : POLL_MS));
    if (document.hidden)
      await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}
