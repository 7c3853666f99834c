// The frame round every page: signing in, the menu, and which page an address means.

import { Refusal, api, isSignedIn, signIn } from "./api.js";
import { learnCodes } from "./codes.js";
import { conversations } from "./console/conversations.js";
import { inbox } from "./console/inbox.js";
import { overview } from "./console/overview.js";
import { reports } from "./console/reports.js";
import { rules } from "./console/rules.js";
import { runs } from "./console/runs.js";
import { shadow } from "./console/shadow.js";
import { fill, h, icon, reveal } from "./dom.js";
import { text } from "./forms.js";
import { lab } from "./lab/page.js";
import { tour } from "./lab/tour.js";
import { Mistake, button, failure, form, heading, submit } from "./parts.js";

/** @type {{ name: string, title: string, icon: import("./dom.js").IconName, draw: (visit: Visit) => Promise<Child>, lab?: true }[]} */
const PAGES = [
  { name: "lab", title: "Lab", icon: "flask", draw: lab, lab: true },
  { name: "tour", title: "Tour", icon: "compass", draw: tour, lab: true },
  { name: "overview", title: "Overview", icon: "chart", draw: overview },
  { name: "runs", title: "Runs", icon: "list", draw: runs },
  { name: "conversations", title: "Conversations", icon: "chat", draw: conversations },
  { name: "inbox", title: "Inbox", icon: "inbox", draw: inbox },
  { name: "shadow", title: "Shadow", icon: "eye", draw: shadow },
  { name: "reports", title: "Reports", icon: "page", draw: reports },
  { name: "rules", title: "Rules", icon: "sliders", draw: rules },
];

const THEME = "remit.theme";
const root = document.documentElement;
const brand = () => h("div", "brand", h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Remit");

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME, root.dataset.theme);
}

function signOut() {
  signIn(null);
  location.reload();
}

/**
 * A part of an address. One that was typed by hand may have a `%` that stands for itself.
 * @param {string} part
 */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/**
 * @param {unknown} error
 * @returns {error is Refusal}
 */
const isTurnedAway = (error) => error instanceof Refusal && [401, 403].includes(error.status);

/** @param {Refusal} refusal */
function askForCredential(refusal) {
  const credential = text("Service key or token", "", { type: "password", hint: "It is kept until this tab closes." });
  const enter = async () => {
    const typed = credential.value().trim().replace(/^Bearer\s+/i, "");
    if (!typed) throw new Mistake(credential, "Enter the service key, or a token.");
    signIn(typed);
    await api("project").catch((error) => {
      signIn(null);
      throw isTurnedAway(error) ? new Mistake(credential, `This key or token is wrong: ${error.message}.`) : error;
    });
    location.reload();
  };
  const entry = form(enter, credential.element, isSignedIn() && failure(refusal), submit("Sign in"));
  signIn(null);
  document.title = "Sign in · Remit";
  fill(document.body, h("main", "card sign-in", brand(), h("h1", {}, "Sign in to the console"), entry));
  entry.querySelector("input")?.focus();
}

/** @param {Site} site */
function open(site) {
  learnCodes(site);
  const pages = PAGES.filter((page) => (site.only_approves ? page.name === "inbox" : site.lab || !page.lab));
  const links = new Map(pages.map((page) => [page, h("a", { href: `#/${page.name}` }, icon(page.icon), page.title)]));
  const group = (/** @type {string} */ title, /** @type {boolean} */ isLab) => {
    const own = pages.filter((page) => Boolean(page.lab) === isLab);
    return own.length > 0 && [h("span", "group", title), own.map((page) => links.get(page))];
  };
  const main = h("main");
  const side = h(
    "header",
    "side",
    brand(),
    h("div", "project", h("strong", {}, site.name), h("small", "muted", [site.operator, site.tenant].filter(Boolean).join(" · ") || "project")),
    h("nav", { "aria-label": "Pages" }, group("Try", true), group("Console", false)),
    h("div", "foot", button([icon("theme"), "Theme"], switchTheme, "quiet"), isSignedIn() && button("Sign out", signOut, "quiet")),
  );
  side.prepend(button("Skip to the page", () => reveal(main), "skip"));
  fill(document.body, h("div", "frame", side, main));

  let visits = 0;
  const show = async () => {
    const turn = ++visits;
    const [address = "", query] = location.hash.slice(2).split(/\?(.*)/);
    const [name, ...path] = address.split("/").map(decoded);
    const page = pages.find((each) => each.name === name) ?? pages[0];
    if (!page) return;
    main.ariaBusy = "true";
    const content = await page.draw({ site, path, query: new URLSearchParams(query) }).catch((error) => {
      if (error instanceof Refusal && error.status === 401) askForCredential(error);
      return [heading(page.title, "This page could not be shown."), failure(error), h("div", {}, button("Try again", show))];
    });
    if (turn !== visits) return;
    links.forEach((link, each) => (link.ariaCurrent = each === page ? "page" : null));
    document.title = `${page.title} · ${site.name} · Remit`;
    fill(main, content).ariaBusy = null;
    if (turn > 1) reveal(main.querySelector("h1"));
    scrollTo(0, history.state?.scroll ?? 0);
  };
  document.body.addEventListener("click", ({ target }) => {
    const link = target instanceof Element && target.closest("a");
    if (!link) return;
    // A link to this very page changes no address, and should still bring what is new.
    const isHere = link.hash === location.hash;
    history.replaceState({ scroll: isHere ? 0 : scrollY }, "");
    if (isHere) show();
  });
  addEventListener("hashchange", show);
  return show();
}

const theme = localStorage.getItem(THEME);
if (theme) root.dataset.theme = theme;
try {
  await open(await api("project"));
} catch (error) {
  if (isTurnedAway(error)) askForCredential(error);
  else fill(document.body, h("main", "card sign-in", brand(), h("h1", {}, "The page cannot start"), failure(error)));
}
