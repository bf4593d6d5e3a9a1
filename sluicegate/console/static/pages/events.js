import { filterBar, filtersOf, selectionOf } from "../filters.js";
import { eventTable, exportButton, loadPage } from "../listing.js";
import { VERDICTS } from "../outcomes.js";
import { badge, card, empty } from "../widgets.js";

export async function events(parameters, status) {
  const selection = { ...selectionOf(parameters), review: parameters.review };
  const { events, pager } = await loadPage("previews", selection, parameters.offset);
  const nothing = Object.keys(filtersOf(parameters)).length
    ? empty(
        "No event matches",
        "Words are found whole, and only in the text of flagged exchanges. A user's name must be exact.",
      )
    : empty("No events yet", "Every exchange appears here as soon as it ends.");
  return {
    title: "Events",
    badges: VERDICTS[parameters.review] && badge("neutral", `Labelled: ${VERDICTS[parameters.review].toLowerCase()}`),
    tools: exportButton(selection),
    content: [
      filterBar(parameters, status, events),
      card(null, null, events.length ? eventTable(events) : nothing, pager),
    ],
  };
}
