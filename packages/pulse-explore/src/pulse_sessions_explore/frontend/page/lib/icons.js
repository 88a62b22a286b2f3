// Line icons, each one path on a grid of 16.

import { svg } from "./dom.js";

/** @type {Record<string, string>} */
const PATHS = {
  pulse: "M1.5 8.5h3L6.3 3.5l3 9 1.7-4h3.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM10.4 10.4 14 14",
  shell: "m3 4.5 3.5 3.5L3 11.5M8.5 11.5H13",
  read: "M4 2h5l3.5 3.5V14H4ZM9 2v3.5h3.5",
  edit: "m10.5 2.5 3 3-8 8h-3v-3ZM9 4l3 3",
  web: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM2 8h12M8 2c-3 3.5-3 8.5 0 12 3-3.5 3-8.5 0-12",
  plan: "m2 4.5 1.2 1.2L5.5 3M8 4.5h6M2 11.5l1.2 1.2L5.5 10M8 11.5h6",
  delegate: "M4 2v5a3 3 0 0 0 3 3h6M10.5 7l3 3-3 3",
  ask: "M2.5 3h11v8H8l-3 2.5V11H2.5Z",
  poll: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM8 5v3l2 1.5",
  other: "m8 2 5.2 3v6L8 14l-5.2-3V5Z",
  note: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM8 7.5V11M8 5.2v.1",
  ok: "m3.5 8.5 3 3 6-7",
  up: "m4 10 4-4 4 4",
  down: "m4 6 4 4 4-4",
  back: "m10 3.5-4.5 4.5 4.5 4.5",
  close: "m4.5 4.5 7 7M11.5 4.5l-7 7",
  better: "m2 11.5 4-4 2.5 2.5L14 4.5M10 4.5h4v4",
  worse: "m2 4.5 4 4L8.5 6l5.5 5.5M10 11.5h4v-4",
  level: "M2 8h12M11 5l3 3-3 3",
  flag: "M3.5 14V2.5h9l-2 3 2 3h-9",
};

/** @param {string} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] ?? PATHS.other }),
  );
