// Routing, refreshing and keys.
//
// A page is an async function of the URL's parameters and the server's status.
// It returns {title, content} and, if it has them, {section, badges, tools, toolbar, keys, isLive}.

import { Unauthorized, Unavailable, get } from "./api.js";
import { sentence } from "./format.js";
import { showBanners, showPage, showSignIn } from "./frame.js";
import { here } from "./navigation.js";
import { audit } from "./pages/audit.js";
import { timeline } from "./pages/conversation.js";
import { event } from "./pages/event.js";
import { events } from "./pages/events.js";
import { identity } from "./pages/identity.js";
import { overview } from "./pages/overview.js";
import { people } from "./pages/people.js";
import { review } from "./pages/review.js";
import { thresholds } from "./pages/thresholds.js";
import { tryPage } from "./pages/try.js";
import { askOtherTabs, dropToken, takeTokenFromUrl, token } from "./session.js";
import { card, empty, toast } from "./widgets.js";

const PAGES = new Map(
  Object.entries({
    overview,
    review,
    events,
    event,
    people,
    identity,
    conversation: timeline,
    thresholds,
    try: tryPage,
    audit,
  }),
);
const [REFRESH_MS, RETRY_MS] = [10000, 3000];

let keys = {};
let latest = 0;
let isLive, status, timer;

async function render() {
  const turn = ++latest;
  // No key or button acts on a page that is on its way out.
  keys = {};
  document.querySelector("main")?.setAttribute("aria-busy", "true");
  takeTokenFromUrl();
  const { page, parameters } = here();
  try {
    status = await get("status");
    const view = await (PAGES.get(page) ?? overview)(parameters, status);
    if (turn !== latest) return;
    keys = view.keys ?? {};
    showPage({ section: page, ...view }, status);
    isLive = view.isLive;
    later(REFRESH_MS, refresh);
  } catch (error) {
    if (turn === latest) fail(error);
  }
}

/** A page that is not drawn again still learns of a refused policy, or of a server that has gone. */
async function refresh() {
  // A new page would close a list that is being chosen from.
  if (isLive && !document.activeElement.matches("select")) return render();
  const turn = latest;
  try {
    status = await get("status");
    if (turn !== latest) return;
    showBanners(status);
    later(REFRESH_MS, refresh);
  } catch (error) {
    if (turn === latest) fail(error);
  }
}

function later(delay, work) {
  clearTimeout(timer);
  timer = setTimeout(() => (document.hidden ? later(RETRY_MS, work) : work()), delay);
}

function fail(error) {
  latest++;
  keys = {};
  clearTimeout(timer);
  if (error instanceof Unauthorized) {
    showSignIn((token() || !error.message.startsWith("send a token")) && sentence(error.message), render);
    return dropToken();
  }
  const isAway = error instanceof Unavailable;
  const advice = isAway ? "What was here may be out of date, so it is hidden. This page keeps trying." : "";
  const content = card(null, null, empty(sentence(error.message), advice, "alert"));
  showPage({ title: "Not available", section: here().page, content }, status && { ...status, reviews: null });
  later(isAway ? RETRY_MS : REFRESH_MS, isAway ? render : refresh);
}

addEventListener("hashchange", render);
addEventListener("keydown", ({ key, target, repeat, ctrlKey, metaKey, altKey }) => {
  if (repeat || ctrlKey || metaKey || altKey || target.closest("input, textarea, select, dialog")) return;
  keys[key.toLowerCase()]?.();
});
addEventListener("unhandledrejection", (rejection) => {
  const { reason } = rejection;
  toast(sentence(reason.message));
  if (!(reason instanceof Unavailable || reason instanceof Unauthorized)) return;
  rejection.preventDefault();
  fail(reason);
});
takeTokenFromUrl();
if (!token()) await askOtherTabs();
render();
