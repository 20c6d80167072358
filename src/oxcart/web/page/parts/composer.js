// Where a question is written, with the files that are dropped in for it. A reload keeps both.

import { api, route } from "../api.js";
import { fill, form, h, icon, iconButton } from "../dom.js";
import { status } from "../shell.js";
import { baseName, size, t } from "../words.js";
import { removableFile, toast } from "./notices.js";

export async function sendFile(path, file) {
  const limit = status?.limits.upload_bytes;
  if (file.size > limit)
    throw new Error(t("{} is over the limit of {}. Put it in the folder instead.", file.name, size(limit)));
  return api.post(path, file);
}

export class Composer {
  #chips = h("div.attached");
  #key;
  #uploading = 0;
  #isBusy = false;

  // `chat` has `ask(prompt)` and `stop()`.
  constructor(conversation, chat) {
    this.chat = chat;
    this.#key = `draft/${conversation}`;
    const draft = JSON.parse(sessionStorage[this.#key] ?? "{}");
    this.files = draft.files ?? [];
    this.input = h("textarea", {
      "rows": 1,
      "value": draft.text,
      "placeholder": t("Ask about the files in this folder"),
      "aria-label": t("Your question"),
      "oninput": () => this.#update(),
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
    sessionStorage.removeItem(this.#key);
    this.#key = `draft/${conversation}`;
    this.#update();
  }

  set isBusy(value) {
    this.#isBusy = value;
    this.#update();
  }

  async attach(files) {
    for (const file of [...files]) {
      this.#uploading++;
      this.#update();
      try {
        const { path } = await sendFile(route`/uploads/${file.name}`, file);
        this.files.push(path);
      } catch (error) {
        toast(error.message, "bad");
      }
      this.#uploading--;
      this.#update();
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
    const [text, files] = [this.input.value, this.files];
    // Evidence is gathered from the files that a question names. A bare name may also be the folder's own file.
    const unnamed = files.filter((path) => !text.includes(path));
    this.#write("", []);
    try {
      await this.chat.ask([text.trim(), unnamed.join(", ")].filter(Boolean).join("\n"));
    } catch (error) {
      this.#write(text + this.input.value, files);
      throw error;
    }
  }

  #write(text, files) {
    [this.input.value, this.files] = [text, files];
    this.#update();
    this.input.focus();
  }

  #chip(path) {
    const remove = () => {
      this.#write(
        this.input.value,
        this.files.filter((each) => each !== path),
      );
      return api.delete(route`/uploads/${baseName(path)}`);
    };
    return removableFile(baseName(path), baseName(path), remove);
  }

  #update() {
    this.send.disabled = this.#isBusy || this.#uploading > 0 || !this.input.value.trim();
    [this.send.hidden, this.stop.hidden] = [this.#isBusy, !this.#isBusy];
    fill(
      this.#chips,
      this.files.map((path) => this.#chip(path)),
      this.#uploading > 0 && h("span.spinner"),
    );
    this.input.style.height = "auto";
    if (this.input.isConnected) this.input.style.height = `${this.input.scrollHeight}px`;
    sessionStorage[this.#key] = JSON.stringify({
      text: this.input.value.slice(0, 1_000_000),
      files: this.files,
    });
  }
}
