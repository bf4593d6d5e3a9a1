import { h } from "../dom.js";
import { filterBar, filtersOf, selectionOf } from "../filters.js";
import { number } from "../format.js";
import { endWalk, lastLabel, undo, undoButton } from "../labelling.js";
import { eventTable, exportButton, loadPage } from "../listing.js";
import { go } from "../navigation.js";
import { VERDICTS } from "../outcomes.js";
import { card, empty, keyButton, may, tabs } from "../widgets.js";

export async function review(parameters, status) {
  const { review = "open", offset } = parameters;
  const [selection, walk] = [
    { ...selectionOf(parameters), review },
    { ...filtersOf(parameters), queue: review },
  ];
  const { events, reviews, pager } = await loadPage("queue", selection, offset);
  endWalk();
  const queues = Object.entries({ open: "To review", ...VERDICTS });
  const counted = queues.map(([name, label]) => [name, [label, h("span.count", number(reviews[name]))]]);
  const start = () => events.length && go("event", { id: events[0].request_id, ...walk });
  const nothing = empty("Nothing here", "Flagged exchanges wait under “To review” until they are labelled.");
  const labels = may(status, "review");
  return {
    title: "Review",
    tools: [lastLabel(), labels && undoButton(), exportButton(selection)],
    content: [
      filterBar(parameters, status, events),
      h(
        ".toolbar",
        tabs("review", Object.fromEntries(counted), review),
        events.length > 0 && keyButton("Start from the top", "j", start, { class: "primary" }),
      ),
      card(null, null, events.length ? eventTable(events, walk) : nothing, pager),
    ],
    keys: { j: start, ...(labels && { u: undo }) },
  };
}
