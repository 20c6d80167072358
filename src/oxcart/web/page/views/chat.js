import { api, download, route } from "../api.js";
import { button, fill, h } from "../dom.js";
import { Composer } from "../parts/composer.js";
import { renaming } from "../parts/notices.js";
import { Turn } from "../parts/turn.js";
import { headings, refreshConversations, refreshStatus } from "../shell.js";
import { t } from "../words.js";

const welcome = () =>
  h(
    "div.welcome",
    {},
    h("img", { src: "/page/icon.svg", alt: "" }),
    h("h1", {}, t("What would you like to know?")),
    h(
      "p",
      {},
      t(
        "Ask about the documents and tables in this folder, or drop a file here. Each answer shows its sources.",
      ),
    ),
  );

export async function chat(root, conversation, signal) {
  let turns = [];
  const thread = h("div.thread");
  const scroller = h("div.scroller", {}, thread);
  const path = () => route`/conversations/${conversation}`;
  const rename = () =>
    renaming(
      t("Rename the conversation"),
      headings.find((each) => each.name === conversation)?.title,
      (title) => api.put(path(), { title }).then(refreshConversations),
    );
  const actions = h(
    "div.actions.of-conversation",
    { hidden: !conversation },
    button(t("Rename"), rename, "quiet"),
    button(t("Export"), () => download(`${path()}/export`), "quiet"),
  );
  const live = () => turns.find((turn) => turn.isLive);

  // Another tab or the terminal may have added turns, or answered a call. Those that are as they were stay.
  async function catchUp() {
    const before = turns;
    const runs = conversation ? await api.get(path()) : [];
    if (turns !== before) return catchUp(); // a later answer has overtaken this one
    turns = runs.map((run) => turns.find((turn) => turn.shows(run)) ?? new Turn(run, view));
    await Promise.all(turns.map((turn) => turn.drawn));
    const wanted = turns.length ? turns.map((turn) => turn.element) : [welcome()];
    // One by one, since an element that is put back loses its focus and its scrolling.
    for (const child of [...thread.children]) if (!wanted.includes(child)) child.remove();
    wanted.forEach(
      (each, at) => each === thread.children[at] || thread.insertBefore(each, thread.children[at]),
    );
    composer.isBusy = Boolean(live());
  }

  const view = {
    signal,
    catchUp,
    stop: () => live()?.stop(),
    changed() {
      composer.isBusy = Boolean(live());
      if (document.activeElement === document.body || document.activeElement.hidden) composer.input.focus();
      return Promise.all([refreshConversations(), refreshStatus()]);
    },
    async ask(prompt) {
      composer.isBusy = true;
      const queued = await api
        .post("/runs", { prompt, conversation: conversation || null })
        .catch((error) => {
          composer.isBusy = Boolean(live());
          if (error.status === 409) catchUp();
          throw error;
        });
      if (signal.aborted) return;
      if (!conversation) {
        conversation = queued.conversation;
        composer.moveTo(conversation);
        actions.hidden = false;
        history.replaceState(null, "", route`#/chat/${conversation}`);
      }
      if (!turns.some((turn) => turn.id === queued.run_id))
        turns = [...turns, new Turn({ run_id: queued.run_id, prompt, status: "queued" }, view)];
      thread.querySelector(".welcome")?.remove();
      thread.append(turns.at(-1).element);
      scroller.scrollTop = scroller.scrollHeight;
      view.changed();
    },
  };
  const composer = new Composer(conversation, view);

  await catchUp();
  addEventListener("focus", () => catchUp().catch(() => {}), { signal }); // the next question will tell why
  fill(root, actions, scroller, composer.element);
  composer.isBusy = Boolean(live());
  composer.input.focus();
  keepAtTheEnd(scroller, thread, signal);
  takeDroppedFiles(root, composer);
  const stopAtEscape = (event) =>
    event.key === "Escape" && !event.isComposing && !event.target.closest("dialog, aside") && view.stop();
  addEventListener("keydown", stopAtEscape, { signal });
}

// Unless the reader has scrolled up, or is opening a step.
function keepAtTheEnd(scroller, thread, signal) {
  let [follows, lastTop] = [true, 0];
  function noteThePlace() {
    const isAtTheEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
    follows = isAtTheEnd || (follows && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  }
  scroller.onscroll = noteThePlace;
  thread.addEventListener("click", (event) => (follows &&= !event.target.closest("summary, .unfold")));
  const observer = new ResizeObserver(() => {
    if (scroller.scrollTop < lastTop) noteThePlace(); // the event of a scroll may come after the next words
    if (follows) scroller.scrollTop = scroller.scrollHeight;
  });
  observer.observe(thread);
  signal.addEventListener("abort", () => observer.disconnect());
}

function takeDroppedFiles(root, composer) {
  root.dataset.invitation = t("Drop a file to ask about it");
  root.ondragover =
    root.ondragleave =
    root.ondrop =
      (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        root.classList.toggle("dropping", event.type === "dragover");
        if (event.type === "drop") composer.attach(event.dataTransfer.files);
      };
}
