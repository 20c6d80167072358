// Where a question is written, with the files that are dropped in for it. A reload keeps both.

import { api, route } from "../api.js";
import { fill, form, h, icon, iconButton, settling } from "../dom.js";
import { drop, store, stored } from "../drafts.js";
import { status } from "../shell.js";
import { baseName, size, t } from "../words.js";
import { removableFile, toast } from "./notices.js";

export async function sendFile(path, file) {
  const limit = status?.limits.upload_bytes;
  if (file.size > limit)
    throw new Error(t("{} is over the limit of {}. Put it in the folder instead.", file.name, size(limit)));
  const content = await file.arrayBuffer().catch(() => {
    throw new Error(t("{} is a folder, or cannot be read. Drop the files themselves.", file.name));
  });
  return api.post(path, new Blob([content]));
}

// By conversation. An upload may end after its view has gone, so a draft is not the view's.
const drafts = new Map();

function draftOf(key) {
  if (!drafts.has(key)) drafts.set(key, { text: "", files: [], ...stored(key, {}), key, uploading: 0 });
  return drafts.get(key);
}

function change(draft, changes) {
  const { key, text, files } = Object.assign(draft, changes);
  store(key, { text, files });
  draft.show();
}

export class Composer {
  #chips = h("div.attached");
  #draft;
  #isBusy = false;

  // `chat` has `ask(prompt)` and `stop()`.
  constructor(conversation, chat) {
    this.chat = chat;
    this.#draft = Object.assign(draftOf(`chat/${conversation}`), { show: () => this.#update() });
    this.input = h("textarea", {
      "rows": 1,
      "placeholder": t("Ask about the files in this folder"),
      "aria-label": t("Your question"),
      "oninput": () => change(this.#draft, { text: this.input.value }),
      "onkeydown": (event) => this.#pressed(event),
      "onpaste": ({ clipboardData }) => clipboardData.getData("text") || this.attach(clipboardData.files),
    });
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => this.attach(picker.files).finally(() => (picker.value = ""));
    this.send = h("button.round.primary", { "title": t("Send"), "aria-label": t("Send") }, icon("send"));
    this.stop = iconButton("stop", t("Stop"), chat.stop);
    this.stop.classList.add("primary");
    const row = h(
      "div.row",
      {},
      iconButton("plus", t("Add a file"), () => picker.click()),
      this.input,
      this.send,
      this.stop,
    );
    this.element = h(
      "div.composer",
      {},
      form(() => this.#submit(), this.#chips, row, picker),
      h("p.hint", {}, t("Enter sends · Shift+Enter starts a line · Esc stops")),
    );
    this.#update();
  }

  // A new conversation has been given its name.
  moveTo(conversation) {
    drafts.delete(this.#draft.key);
    drop(this.#draft.key);
    drafts.set(`chat/${conversation}`, this.#draft);
    change(this.#draft, { key: `chat/${conversation}` });
  }

  set isBusy(value) {
    if (value && !this.#isBusy) settling(this.stop);
    this.#isBusy = value;
    this.#update();
  }

  async attach(files) {
    const draft = this.#draft;
    for (const file of [...files]) {
      change(draft, { uploading: draft.uploading + 1 });
      try {
        const { path } = await sendFile(route`/uploads/${file.name}`, file);
        draft.files.push(path);
      } catch (error) {
        toast(error.message, "bad");
      }
      change(draft, { uploading: draft.uploading - 1 });
    }
  }

  #pressed(event) {
    // While Chinese is being typed, Enter belongs to the input method. Safari tells that only by the code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    this.#submit();
  }

  async #submit() {
    if (this.send.disabled) return;
    const { text, files } = this.#draft;
    // Evidence is gathered from the files that a question names. A bare name may also be the folder's own file.
    const unnamed = files.filter((path) => !text.includes(path));
    this.#write("", []);
    try {
      await this.chat.ask([text.trim(), unnamed.join(", ")].filter(Boolean).join("\n"));
    } catch (error) {
      this.#write(text + this.#draft.text, files);
      throw error;
    }
  }

  #write(text, files) {
    change(this.#draft, { text, files });
    this.input.focus();
  }

  #chip(path) {
    const remove = () => {
      this.#write(
        this.#draft.text,
        this.#draft.files.filter((each) => each !== path),
      );
      return api.delete(route`/uploads/${baseName(path)}`);
    };
    return removableFile(baseName(path), baseName(path), remove);
  }

  #update() {
    const { text, files, uploading } = this.#draft;
    if (this.input.value !== text) this.input.value = text;
    this.send.disabled = this.#isBusy || uploading > 0 || !text.trim();
    [this.send.hidden, this.stop.hidden] = [this.#isBusy, !this.#isBusy];
    fill(
      this.#chips,
      files.map((path) => this.#chip(path)),
      uploading > 0 && h("span.spinner"),
    );
    this.input.style.height = "auto";
    if (this.input.isConnected) this.input.style.height = `${this.input.scrollHeight}px`;
  }
}
