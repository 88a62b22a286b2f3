// The overview: how things are going, what it cost, and what to change.

import { isUnhealthy, listAddress } from "../data/filters.js";
import { html } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { chart } from "../parts/chart.js";
import { filteredPage } from "../parts/filtered-page.js";
import { changes, comparison, lossesOf, signalRanking, tagComparisons } from "../parts/rankings.js";
import { sessionRow } from "../parts/session-list.js";
import { figures, verdict } from "../parts/verdict.js";

/** @type {View} */
export const overview = {
  path: "",
  tab: "Overview",
  open: (app, route) =>
    filteredPage(app, route, {
      title: "Overview",
      showsNow: true,
      content(sessions, filters) {
        const { about } = app.store;
        const losses = lossesOf(sessions);
        return [
          verdict(app.store, filters),
          figures(sessions, filters, about),
          chart(sessions, filters, about),
          html(
            "div.columns",
            {},
            changes(losses, filters, about),
            latestUnhealthy(sessions, filters),
            signalRanking(losses, filters, about),
            comparison("harness", "Harnesses", sessions, filters, about),
            comparison("model", "Models", sessions, filters, about),
            comparison("project", "Projects", sessions, filters, about),
            tagComparisons(sessions, filters, about),
          ),
        ];
      },
    }),
};

/** @param {Session[]} sessions @param {Record<string, string>} filters */
function latestUnhealthy(sessions, filters) {
  const unhealthy = sessions.filter(isUnhealthy).sort((a, b) => (b.time ?? 0) - (a.time ?? 0));
  return html(
    "section#worst.card",
    {},
    html(
      "div.spread",
      {},
      html("h2", {}, "Worth a look"),
      unhealthy.length &&
        html("a.link", { href: listAddress(filters, { health: "unhealthy" }) }, `All ${whole(unhealthy.length)}`),
    ),
    unhealthy.length
      ? html(
          "div.list",
          {},
          unhealthy.slice(0, 5).map((session) => sessionRow(session, { show: "worst" })),
        )
      : html("p.hint", {}, "No session is unhealthy."),
  );
}
