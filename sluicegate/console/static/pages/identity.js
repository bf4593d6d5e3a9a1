import { get, send } from "../api.js";
import { h } from "../dom.js";
import { moment, number, plural } from "../format.js";
import { conversationHref, exportButton } from "../listing.js";
import { href, reload } from "../navigation.js";
import { HITS } from "../outcomes.js";
import { liftButton, sanctionView } from "../sanctions.js";
import { badge, card, clickableRow, empty, may, table, toast } from "../widgets.js";

const SHARED_KEY = "This identity is an API key. It stands for every user whom the application did not name";

export async function identity({ of: tenant, identity }, status) {
  const person = { tenant, identity };
  const [{ conversations, limited }, { sanctions }, { events }] = await Promise.all([
    get("conversations", person),
    get("identity", person),
    get("events", { ...person, limit: 1 }),
  ]);
  const [newest] = events;
  const erase = async () => {
    // Events of the first release do not say whether they are a key's.
    const whose = newest?.shared_key
      ? `${SHARED_KEY}, and the events of all of them will go.\n\n`
      : newest && newest.conversation == null
        ? "If these requests named no user, this erases every unnamed user of their API key.\n\n"
        : "";
    if (!confirm(`${whose}Erase this identity's events, text and session state? This cannot be undone.`)) return;
    toast(`Erased ${plural((await send("DELETE", "identity", person)).erased, "event")}`);
    reload();
  };
  const row = (own) => {
    const isKnown = own.conversation != null;
    const link = isKnown ? conversationHref({ ...person, ...own }) : href("events", person);
    const hits = Object.entries(HITS).map(
      ([name, label]) => own[name] > 0 && badge(name, `${label} ${number(own[name])}`),
    );
    return clickableRow(
      link,
      h("td", h("a", { href: link }, plural(own.total, "exchange"), !isKnown && " in no conversation")),
      h("td.wide", h(".line", hits)),
      h("td.note", `${moment(own.first)} to ${moment(own.last)}`),
    );
  };
  const all = [
    limited && "Only the newest are listed. ",
    h("a", { href: href("events", person) }, "All of its events"),
  ];
  return {
    section: "people",
    title: `Identity ${identity.slice(0, 8)}`,
    badges: [badge("neutral", tenant), newest?.shared_key && badge("silent", "Shared key")],
    tools: [
      liftButton(person, sanctions, status),
      exportButton(person),
      may(status, "admin") && h("button.danger", { onclick: erase }, "Erase"),
    ],
    content: [
      h("p.note", h("span.mono", identity), newest?.shared_key && ` · ${SHARED_KEY}.`),
      sanctions.length > 0 &&
        card(
          "Now",
          null,
          h(
            ".padded",
            sanctions.map((own) => sanctionView(own, status.now)),
          ),
        ),
      conversations.length
        ? card("Conversations", all, table(["Conversation", "Hits", "Time"], conversations.map(row)))
        : card(null, null, empty("No events", "Nothing is recorded for this identity.")),
    ],
  };
}
