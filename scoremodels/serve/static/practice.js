"use strict";
// Whatever a learner or the service says goes into the page as text, never as markup.

const byId = (id) => document.getElementById(id);
const settings = Object.fromEntries(Object.entries(document.body.dataset).map(([name, value]) => [name, JSON.parse(value)]));
const ASPECTS = { accuracy: "Accuracy", fluency: "Fluency", prosodic: "Intonation" };
const MARKS = { good: "clear", unsure: "could be clearer", bad: "needs work" };
const PADDING = 0.04; // seconds played on each side of a word
const PATIENCE = 60; // seconds spent waiting for a busy service
// What a learner is told, by a refusal's cause or else its status.
const REFUSALS = {
  unreadable: "We could not open that recording. Record it here instead, or choose another file.",
  "no speech": "We could not hear you. Check that your microphone is on, move closer, and record again.",
  "too long": `That recording is too long. Read a shorter part, in under ${Math.round(settings.seconds / 60)} minutes.`,
  text: "We could not match the recording to the text. Check that the text is in English, and read it again.",
  403: "This page cannot score recordings from this address. Ask your teacher for the right link.",
  408: "Your connection is too slow just now. Move closer to your Wi-Fi, and send it again.",
  413: "That file is too big. Record it here instead, or read a shorter part.",
  503: "Many people are practising just now. Wait a minute, and send it again.",
  offline: "We could not reach the service. Check your connection, and send it again.",
  other: "Something went wrong on our side. Send it again, and tell your teacher if it still fails.",
};

const tries = [];
let recorder = null;
let busy = false;
let request = null; // cancels the scoring that is under way
let unsent = null; // the last recording, until it has been scored
let sound = null;
let stopPlaying = () => {};

const spelt = (word) => word.word.toLowerCase().replace(/^i(?=$|')/, "I");

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function say(message, tone) {
  const status = byId("status");
  status.textContent = message;
  if (tone) status.dataset.tone = tone;
  else delete status.dataset.tone;
}

// A tab's storage outlives a reload but not the tab, so the next user of a shared computer finds nothing.
function keep(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // It is full, or switched off. The oldest recording makes room, and its scores stay.
    const oldest = tries.findIndex((_, at) => kept(`recording ${at}`));
    if (oldest < 0) return;
    sessionStorage.removeItem(`recording ${oldest}`);
    keep(key, value);
  }
}

function kept(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

async function keepRecording(key, recording) {
  keep(key, null);
  if (!recording || recording.size > 1.5e6) return; // Browsers give a tab about 5 MB.
  const bytes = new Uint8Array(await recording.arrayBuffer());
  keep(key, btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")));
}

const keptRecording = (key) => kept(key) && new Blob([Uint8Array.from(atob(kept(key)), (each) => each.charCodeAt(0))]);

function fitText() {
  const box = byId("text");
  const { scrollY } = window;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
  window.scrollTo(0, scrollY);
  keep("text", box.value);
}

function setBusy(state) {
  busy = state;
  // Not `disabled`, which would drop the keyboard's focus.
  for (const id of ["record", "choose"]) byId(id).setAttribute("aria-disabled", state);
}

function hasText() {
  if (byId("text").value.trim()) return true;
  say("Type or pick the text first.", "unsure");
  byId("text").focus();
  return false;
}

async function toggleRecording() {
  if (recorder) return recorder.stop();
  if (busy || !hasText()) return;
  if (!navigator.mediaDevices || !window.MediaRecorder) {
    return say("This page cannot use your microphone here. Record with another app, and choose that file.", "bad");
  }
  let stream;
  setBusy(true);
  try {
    // The filters made for calls blur the very sounds that are scored.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    stream = await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    const cause = error.name === "NotAllowedError"
      ? "The microphone is blocked. Select the icon beside this page's address to allow it"
      : "We could not find a microphone. Plug one in";
    return say(`${cause}, or choose a file.`, "bad");
  } finally {
    setBusy(false);
  }
  stopPlaying();
  const chunks = [];
  const button = byId("record");
  const timer = setTimeout(() => recorder.stop(), (settings.seconds - 1) * 1000);
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = (event) => chunks.push(event.data);
  recorder.onstop = () => {
    clearTimeout(timer);
    stream.getTracks().forEach((track) => track.stop());
    const recording = new Blob(chunks, { type: recorder.mimeType });
    recorder = null;
    button.textContent = "Record";
    button.classList.remove("live");
    score(recording);
  };
  recorder.start();
  button.textContent = "Stop and score";
  button.classList.add("live");
  byId("unsent").hidden = true;
  byId("text").scrollIntoView({ block: byId("text").offsetHeight > innerHeight / 2 ? "start" : "nearest" });
  say("Recording. Read the text aloud, then stop.");
}

// Gives the service's answer, once it has room for the recording or the learner has waited long enough.
async function send(recording, text, signal) {
  const form = new FormData();
  form.append("audio", recording, "recording");
  form.append("text", text);
  // A header holds bytes, and a code may have any letter in it.
  const code = String.fromCharCode(...new TextEncoder().encode(byId("token").value.trim()));
  const headers = code ? { Authorization: `Bearer ${code}` } : {};
  for (let round = 1, waited = 0; ; round++) {
    say("Scoring…");
    const response = await fetch("v1/speech", { method: "POST", body: form, headers, signal });
    // Each wait is longer and a little different, so that a class does not all ask again at once.
    const seconds = (+response.headers.get("Retry-After") || 1) * round * (1 + Math.random() / 4);
    waited += seconds;
    if (response.status !== 503 || waited > PATIENCE) return response;
    say("Waiting for your turn…");
    await new Promise((resume) => {
      setTimeout(resume, 1000 * seconds);
      signal.onabort = resume;
    });
  }
}

async function score(recording) {
  if (!recording || busy || recorder) return;
  if (recording.size > settings.bytes) return say(REFUSALS[413], "bad");
  unsent = { recording };
  const stored = keepRecording("unsent", recording).catch(() => {});
  byId("unsent").hidden = false;
  if (!hasText()) return;
  const text = byId("text").value.trim();
  request = new AbortController();
  setBusy(true);
  byId("signin").hidden = byId("unsent").hidden = byId("choose").hidden = true;
  byId("cancel").hidden = false;
  try {
    const response = await send(recording, text, request.signal);
    const answer = await response.json().catch(() => null);
    request.signal.throwIfAborted();
    if (response.ok && answer) {
      unsent = null;
      say("");
      await stored;
      add({ answer, text, recording });
    } else if (response.status === 401) {
      askForCode();
    } else {
      // Such a file can be neither played nor scored, however often it is sent.
      if (answer?.cause === "unreadable") {
        unsent = null;
        await stored;
        keep("unsent", null);
      }
      say(REFUSALS[answer?.cause ?? response.status] ?? REFUSALS.other, "bad");
    }
  } catch {
    if (request.signal.aborted) say("Cancelled. Your recording is still here.", "unsure");
    else say(REFUSALS.offline, "bad");
  } finally {
    setBusy(false);
    byId("cancel").hidden = true;
    byId("choose").hidden = false;
    byId("unsent").hidden = !unsent || !byId("signin").hidden;
    if (!byId("unsent").hidden) byId("resend").focus();
  }
}

function askForCode() {
  if (byId("token").value.trim()) say("That access code is not right. Check it with your teacher, and type it again.", "bad");
  else say("This page needs an access code. Ask your teacher for it, and type it here. Your recording is still here.", "unsure");
  byId("signin").hidden = false;
  byId("token").focus();
  byId("token").select();
}

async function play(attempt, start = 0, end = Infinity) {
  if (!attempt.recording) return;
  sound ??= new AudioContext();
  try {
    attempt.samples ??= await sound.decodeAudioData(await attempt.recording.arrayBuffer());
  } catch {
    return say("This browser cannot play that recording.", "unsure");
  }
  await sound.resume();
  stopPlaying();
  const source = new AudioBufferSourceNode(sound, { buffer: attempt.samples });
  const from = Math.max(start - PADDING, 0);
  source.connect(sound.destination);
  source.start(0, from, Math.max(Math.min(end + PADDING, attempt.samples.duration) - from, 0));
  stopPlaying = () => source.stop();
}

const isSound = (answer) => answer.text_match && !answer.audio_warning;

function messagesOf(answer) {
  // Either of these lowers every other figure, so nothing else is held against the learner.
  if (!isSound(answer)) {
    return [
      !answer.text_match && "This does not sound like the text. Check that it is the one you read, and read it again slowly.",
      answer.audio_warning && "There is a lot of noise, so your scores may be too low, and we did not check single sounds. Record again in a quieter place.",
    ].filter(Boolean);
  }
  const named = (test) => [...new Set(answer.words.filter(test).map(spelt))].join(", ");
  const omitted = named((word) => word.status === "not spoken");
  const unknown = named((word) => word.status === "not in the dictionary");
  const guessed = named((word) => word.pronunciation_guessed);
  const extra = answer.inserted_words;
  return [
    omitted && `We did not hear: ${omitted}.`,
    extra && `We heard ${extra === 1 ? "one extra word" : `about ${extra} extra words`}.`,
    unknown && `We do not know these words, so they have no score: ${unknown}.`,
    guessed && `We are not sure how these words are said, so their scores are rough: ${guessed}.`,
  ].filter(Boolean);
}

function scoreOf(label, { value, low, high }, earlier) {
  const range = make("i");
  Object.assign(range.style, { left: `${10 * low}%`, right: `${100 - 10 * high}%` });
  const details = [
    make("b", { textContent: value.toFixed(1) }),
    " / 10",
    make("div", { className: "track" }, range),
    make("small", { textContent: `likely ${low.toFixed(1)} to ${high.toFixed(1)}` }),
  ];
  if (earlier) details.push(make("small", { textContent: `last time ${earlier.value.toFixed(1)}` }));
  return make("div", {}, make("dt", { textContent: label }), make("dd", {}, ...details));
}

function markOf(word) {
  const value = word.scores.accuracy?.value;
  if (word.status !== "ok" || value === undefined) return "unknown";
  // The mark goes with the whole number that is shown beside it.
  if (Math.round(value) < settings.weak) return "bad";
  if (Math.round(value) < settings.clear || word.phones.some((phone) => phone.mispronounced)) return "unsure";
  return word.phones.some((phone) => phone.mispronounced === null) ? "unknown" : "good";
}

// A word, with the letters of these sounds marked.
function lettersOf(word, phones) {
  const marked = new Set(phones.flatMap((phone) => phone.letters));
  const parts = [];
  [...spelt(word)].forEach((letter, at) => {
    if (!marked.has(at)) parts.push(letter);
    else if (marked.has(at - 1)) parts.at(-1).append(letter);
    else parts.push(make("mark", {}, letter));
  });
  return make("span", {}, ...parts);
}

// A symbol, and another word that has its sound.
function exampleOf(ipa, word) {
  const example = settings.examples[ipa]?.find((parts) => parts.join("") !== spelt(word));
  return example ? [`/${ipa}/ as in `, example[0], make("u", {}, example[1]), example[2]] : [`/${ipa}/`];
}

function chip(tag, mark, letters, note) {
  const element = make(tag, { className: "word" }, letters, make("small", { textContent: note }));
  element.dataset.mark = mark;
  return element;
}

function soundOf(word, phone) {
  let [mark, note] = phone.mispronounced ? ["bad", "needs work"] : ["good", "clear"];
  if (phone.mispronounced === null) [mark, note] = ["unknown", "not checked"];
  if (word.status === "not spoken") [mark, note] = ["unknown", "not heard"];
  const item = chip("li", mark, lettersOf(word, [phone]), note);
  item.lastChild.before(make("em", {}, ...exampleOf(phone.ipa, word)));
  if (phone.sounds_like) item.append(make("em", {}, "We heard ", ...exampleOf(phone.sounds_like_ipa, word)));
  return item;
}

function soundsOf(attempt, word) {
  const head = make("div", { className: "head" }, make("h3", { textContent: `The sounds of “${spelt(word)}”` }));
  if (word.start !== null && attempt.recording) {
    head.append(make("button", { type: "button", textContent: "Hear it again", onclick: () => play(attempt, word.start, word.end) }));
  }
  const sounds = make("ol", { className: "reading" }, ...word.phones.map((phone) => soundOf(word, phone)));
  const panel = make("li", { className: "sounds" }, head, sounds);
  if (["bad", "unsure"].includes(markOf(word)) && word.phones.every((phone) => phone.mispronounced === false)) {
    panel.append(make("p", { className: "muted" }, "No single sound stands out. Listen to the whole word, and say it again slowly."));
  }
  return panel;
}

function wordOf(attempt, word, card) {
  const mark = markOf(word);
  const isOmitted = word.status === "not spoken";
  const note = mark !== "unknown" ? word.scores.accuracy.value.toFixed(0) : isOmitted ? "not heard" : "no score";
  const button = chip("button", mark, lettersOf(word, word.phones.filter((phone) => phone.mispronounced)), note);
  button.classList.toggle("omitted", isOmitted);
  button.setAttribute("aria-label", `${spelt(word)}: ${MARKS[mark] ? `${MARKS[mark]}, ${note} of 10` : note}`);
  button.setAttribute("aria-expanded", false);
  button.onclick = () => {
    for (const other of card.querySelectorAll("button.word")) other.setAttribute("aria-expanded", other === button);
    card.querySelector(".sounds")?.remove();
    // The sounds open under the word's own line, which in a passage may be far from the last.
    let last = button.parentElement;
    while (last.nextElementSibling?.offsetTop === last.offsetTop) last = last.nextElementSibling;
    last.after(soundsOf(attempt, word));
    last.nextElementSibling.scrollIntoView({ block: "nearest" });
    if (word.start !== null) play(attempt, word.start, word.end);
  };
  return make("li", {}, button);
}

function show(attempt) {
  const { answer } = attempt;
  // A noisy try or one of another text scores low, and any try after it would look like progress.
  const earlier = isSound(answer) && tries.findLast((other) => other.answer.text === answer.text && isSound(other.answer));
  const card = byId("try").content.firstElementChild.cloneNode(true);
  const part = (selector) => card.querySelector(selector);
  tries.push(attempt);
  part("h2").textContent = `Try ${tries.length}`;
  part(".asked").textContent = attempt.text;
  part(".play-all").hidden = !attempt.recording;
  part(".play-all").onclick = () => play(attempt);
  for (const message of messagesOf(answer)) {
    part(".messages").appendChild(make("li", { textContent: message })).dataset.tone = "unsure";
  }
  for (const [name, label] of Object.entries(ASPECTS)) {
    if (answer.scores[name]) part(".scores").append(scoreOf(label, answer.scores[name], earlier && earlier.answer.scores[name]));
  }
  part(".reading").append(...answer.words.map((word) => wordOf(attempt, word, card)));
  byId("tries").prepend(card);
  byId("erase").hidden = false;
  return card;
}

function add(attempt) {
  const { answer, text, recording } = attempt;
  keep("unsent", null);
  keep(`try ${tries.length}`, { answer, text });
  keepRecording(`recording ${tries.length}`, recording);
  const card = show(attempt);
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

function restore() {
  byId("text").value = kept("text") ?? byId("text").value;
  byId("token").value = kept("token") ?? "";
  for (let at = 0; kept(`try ${at}`); at++) show({ ...kept(`try ${at}`), recording: keptRecording(`recording ${at}`) });
  if (kept("unsent")) {
    unsent = { recording: keptRecording("unsent") };
    byId("unsent").hidden = false;
    say("Your last recording has not been scored yet.", "unsure");
  }
  fitText();
}

byId("record").onclick = toggleRecording;
byId("choose").onclick = () => busy || recorder || byId("file").click();
byId("file").onchange = (event) => {
  score(event.target.files[0]);
  event.target.value = "";
};
byId("examples").onchange = (event) => {
  byId("text").value = event.target.value || byId("text").value;
  fitText();
};
byId("signin").onsubmit = (event) => {
  event.preventDefault();
  keep("token", byId("token").value);
  score(unsent?.recording);
};
byId("resend").onclick = () => score(unsent.recording);
byId("replay").onclick = () => play(unsent);
byId("cancel").onclick = () => request.abort();
byId("erase").onclick = () => {
  if (!confirm("Erase all your tries and their recordings?")) return;
  for (const key of Object.keys(sessionStorage)) if (/^(try|recording|unsent)/.test(key)) sessionStorage.removeItem(key);
  location.reload();
};
byId("text").oninput = window.onresize = fitText;
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") score(event.dataTransfer.files[0]);
  });
}
restore();
