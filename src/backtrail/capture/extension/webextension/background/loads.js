// The documents that each tab has shown, and what each of them loaded.
//
// The browser tells of a document in three ways and in no fixed order: as a navigation, through
// its content script, and in its traffic. Each report finds the same `Load`.

import { withoutFragment } from "../content/urls.js";
import { loaded } from "./loading.js";
import { Secrets } from "./secrets.js";
import { epochOf } from "./rules.js";
import { noteBrowsing, refreshPolicy } from "./service.js";

const KEPT_LOADS = 10; // for each tab, since Back can bring one to life again
const SAME_LOAD_MS = 120_000;
const MAX_MOVES = 1000;

const byTab = new Map();

/** The files that were sent for a view. One that a frame used may be left out with that frame. */
class SentFiles {
  #users = new Map(); // by address

  add(url, within) {
    this.#users.set(url, (this.#users.get(url) ?? new Set()).add(within.join(" ")));
  }

  delete(url, within) {
    this.#users.get(url)?.delete(within.join(" "));
  }

  /** Whether a file was sent for the page, or for this frame. */
  has(url, within) {
    const users = this.#users.get(url);
    return Boolean(users?.has("") || users?.has(within.join(" ")));
  }

  hasAnywhere(url) {
    return this.#users.get(url)?.size > 0;
  }
}

class Load {
  time = Date.now();
  reports = new Set();
  shown = null; // its name in the content script
  head = null; // the request for it, without a body
  redirects = [];
  document = null; // a promise of that with its body, if scripts are recorded
  sentDocument = null;
  transition = "other";
  referrer = null; // the view that it was reached from
  views = new Map(); // by their time: `{identity, refusal, isStored, files}`
  moves = []; // `{url, time, transition}` for each address that scripts gave it
  traffic = []; // exchanges that have not been sent yet
  readsAtOnce = false; // the bodies of those
  asked = new Set(); // addresses that the extension itself has asked the page's cache for
  unrepeatable = new Set(); // addresses whose responses no cache may keep
  scripts = new Map(); // the frames of each, since a worker's requests name only its script
  secrets = new Secrets();
  verdict = ""; // why none of it is recorded, or a promise of that
  commit = Promise.withResolvers(); // of its navigation
  isOver = false;
  #epoch = null;

  constructor(tab, url) {
    this.tab = tab;
    this.url = url;
    noteBrowsing();
    loaded(tab).then(() => this.epoch());
  }

  /** The pause epoch (see `epochOf`) when this had loaded, or when it was first needed. */
  epoch() {
    return (this.#epoch ??= refreshPolicy().then(epochOf));
  }

  move(url, time, transition) {
    if (url === this.moves.at(-1)?.url) return; // a router may set the address that Back led to
    this.moves = [...this.moves.slice(-MAX_MOVES), { url, time, transition }];
  }

  addressAt(time) {
    return this.moves.findLast((move) => move.time <= time)?.url ?? this.url;
  }

  /** What is known of one of its views. */
  view(identity) {
    if (!this.views.has(identity.time))
      this.views.set(identity.time, { refusal: "", isStored: false, files: new SentFiles() });
    return Object.assign(this.views.get(identity.time), { identity });
  }

  get firstView() {
    return this.views.get(this.shown);
  }

  viewAt(time) {
    return (
      [...this.views.values()].findLast((view) => view.identity.time <= time) ?? this.firstView
    );
  }
}

export const loadsIn = (tab) => byTab.get(tab) ?? [];

/** The load that a tab shows. A response that turns out to be a download never counts. */
export const currentLoad = (tab) =>
  loadsIn(tab).findLast(
    ({ isOver, reports }) => !isOver && (reports.has("navigation") || reports.has("script")),
  );

/** The load that a report is about. `report` is "navigation", "script" or "traffic". */
export function loadFor(tab, url, report) {
  const latest = loadsIn(tab).findLast(
    (each) => withoutFragment(each.url) === withoutFragment(url),
  );
  const isSame = latest && !latest.reports.has(report) && latest.time > Date.now() - SAME_LOAD_MS;
  // Only a content script can be so late that its tab has moved on.
  const load = isSame && (report === "script" || !latest.isOver) ? latest : new Load(tab, url);
  if (load !== latest) byTab.set(tab, [...loadsIn(tab).slice(1 - KEPT_LOADS), load]);
  load.reports.add(report);
  return load;
}

export function loadOf(tab, view) {
  const known = loadsIn(tab).find(({ shown }) => shown === view.shown);
  const { url } = view.time === view.shown ? view : (view.route_of ?? view);
  return known ?? Object.assign(loadFor(tab, url, "script"), { shown: view.shown });
}

export const dropLoads = (tab) => byTab.delete(tab);
