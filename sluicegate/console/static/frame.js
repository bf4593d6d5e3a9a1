// What stands around every page.

import { h, show } from "./dom.js";
import { compact, moment, plural, words } from "./format.js";
import { here, href } from "./navigation.js";
import { keepToken, signOut } from "./session.js";
import { icon, may } from "./widgets.js";

// Each with its label, and the least role that it is for.
const SECTIONS = {
  overview: ["Overview", "view"],
  review: ["Review", "view"],
  events: ["Events", "view"],
  people: ["People", "view"],
  thresholds: ["Thresholds", "view"],
  try: ["Try a prompt", "review"],
  audit: ["Audit log", "admin"],
};
const CONTROLS = "a, button, input, select, textarea, summary";

const banners = h(".banners", { role: "status" });
let shown = {};

const brand = () => h(".brand", h("img", { src: "static/logo.svg", alt: "" }), "Sluicegate");
const nameOf = (control) =>
  control.tagName + (control.name || control.ariaLabel || control.href || control.textContent);

export function showPage(view, status) {
  const focused = document.activeElement.matches(CONTROLS) && nameOf(document.activeElement);
  const [before, top] = [shown, scrollY];
  shown = { page: here().page, url: location.hash };
  document.title = `${view.title} · Sluicegate`;
  const title = h("h1", { tabindex: -1 }, view.title);
  const heading = h("header.heading", title, view.badges, h(".tools", view.tools));
  const main = h("main", view.toolbar, banners, heading, view.content);
  showBanners(status);
  show(document.body, sidebar(view.section, status), main, document.querySelector(".toast"));

  // The same page keeps its focus, and the same view its place too.
  const controls = before.page === shown.page ? [...document.querySelectorAll(CONTROLS)] : [];
  (controls.find((control) => nameOf(control) === focused && !control.disabled) ?? title).focus({
    preventScroll: true,
  });
  scrollTo(0, before.url === shown.url ? top : 0);
}

export function showBanners(status) {
  const { policy = {}, lost = {} } = status ?? {};
  const losses = Object.entries(lost).flatMap(([kind, count]) => (count ? plural(count, words(kind)) : []));
  const refusal = () =>
    h(
      ".banner",
      `The policy that was saved on ${moment(policy.refused)} was refused. The one from ${moment(policy.loaded)} is still in force.`,
      policy.reason && h(".text", policy.reason),
    );
  show(
    banners,
    policy.refused && refusal(),
    losses.length > 0 && h(".banner", `Lost since the server started: ${losses.join(", ")}. The log names the cause.`),
  );
}

function sidebar(current, status) {
  const waiting = status?.reviews?.open > 0 && h("span.count", compact(status.reviews.open));
  const link = ([page, [label, role]]) =>
    may(status, role) &&
    h(
      "a",
      { href: href(page), "aria-current": page === current && "page" },
      icon(page),
      label,
      page === "review" && waiting,
    );
  const account = ({ name, role, by_proxy: byProxy, sign_out_url: url }) =>
    h(
      ".account",
      h("span.note", `${name} · ${role}`),
      (!byProxy || url) && h("button", { onclick: () => signOut(url) }, "Sign out"),
    );
  return h("nav", brand(), h(".links", Object.entries(SECTIONS).map(link)), status && account(status.operator));
}

export function showSignIn(problem, then) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (submission) => {
    submission.preventDefault();
    keepToken(token.value);
    then();
  };
  const form = h(
    "form.card.form.sign-in",
    { onsubmit },
    brand(),
    h("label", "Token", token),
    problem && h("p.problem", { role: "alert" }, problem),
    h("button.primary", "Sign in"),
    h("p.note", "Your own, the value of SLUICEGATE_ADMIN_TOKEN, or the one that the server printed at start."),
  );
  shown = {};
  show(document.body, form);
  token.focus();
}
