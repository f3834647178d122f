"use strict";
// Whatever a learner or the service says goes into the page as text, never as markup.

const byId = (id) => document.getElementById(id);
const settings = Object.fromEntries(Object.entries(document.body.dataset).map(([name, value]) => [name, +value]));
const ASPECTS = { accuracy: "Accuracy", fluency: "Fluency", prosodic: "Intonation" };
const MARKS = { good: "clear", unsure: "could be clearer", bad: "needs work" };
const PADDING = 0.04; // seconds played on each side of a word

const tries = [];
let recorder = null;
let busy = false;
let refused = null; // the recording to send again once there is a token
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

function setBusy(state) {
  busy = state;
  // Not `disabled`, which would drop the keyboard's focus.
  for (const id of ["record", "choose"]) byId(id).setAttribute("aria-disabled", state);
}

function hasText() {
  if (byId("text").value.trim()) return true;
  say("Type or pick the sentence first.", "unsure");
  byId("text").focus();
  return false;
}

async function toggleRecording() {
  if (recorder) return recorder.stop();
  if (busy || !hasText()) return;
  if (!navigator.mediaDevices || !window.MediaRecorder) {
    return say("This browser records only on localhost or over https. You can still choose a file.", "bad");
  }
  let stream;
  setBusy(true);
  try {
    // The filters made for calls blur the very sounds that are scored.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    stream = await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    const cause = error.name === "NotAllowedError"
      ? "The microphone was refused. Allow it in your browser's settings for this page"
      : "No microphone could be opened. Plug one in";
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
  say("Recording. Read the sentence, then stop.");
}

async function score(recording) {
  if (!recording || busy || recorder || !hasText()) return;
  const text = byId("text").value.trim();
  const form = new FormData();
  form.append("audio", recording, "recording");
  form.append("text", text);
  setBusy(true);
  say("Scoring…");
  const headers = byId("token").value ? { Authorization: `Bearer ${byId("token").value.trim()}` } : {};
  let response, answer;
  try {
    response = await fetch("v1/speech", { method: "POST", body: form, headers });
    answer = await response.json();
  } catch {
    return say("The service did not answer. Check that it is running, and try again.", "bad");
  } finally {
    setBusy(false);
  }
  byId("signin").hidden = response.status !== 401;
  if (response.status === 401) {
    refused = recording;
    say("This service needs its access token. Ask whoever runs it.", "unsure");
    byId("token").focus();
  } else if (response.ok) {
    say("");
    show({ answer, text, recording });
  } else {
    say(answer.detail, "bad");
  }
}

async function play(attempt, start = 0, end = Infinity) {
  sound ??= new AudioContext();
  try {
    attempt.samples ??= await sound.decodeAudioData(await attempt.recording.arrayBuffer());
  } catch {
    return say("This browser cannot play that kind of file.", "unsure");
  }
  await sound.resume();
  stopPlaying();
  const source = new AudioBufferSourceNode(sound, { buffer: attempt.samples });
  const from = Math.max(start - PADDING, 0);
  source.connect(sound.destination);
  source.start(0, from, Math.max(Math.min(end + PADDING, attempt.samples.duration) - from, 0));
  stopPlaying = () => source.stop();
}

function messagesOf(answer) {
  // Noise lowers every other figure, so nothing else is held against the learner.
  if (answer.audio_warning) return [`${answer.audio_warning} The scores may be lower than you deserve.`];
  if (!answer.text_match) return ["This does not sound like the sentence. Check it, and read it again."];
  const named = (test) => answer.words.filter(test).map((word) => spelt(word)).join(", ");
  const omitted = named((word) => word.status === "not spoken");
  const unknown = named((word) => word.status === "not in the dictionary");
  const guessed = named((word) => word.pronunciation_guessed);
  const extra = answer.inserted_words;
  return [
    omitted && `Not heard: ${omitted}.`,
    extra && `${extra === 1 ? "One extra word was" : `About ${extra} extra words were`} heard.`,
    unknown && `Not in the dictionary, and so not scored: ${unknown}.`,
    guessed && `The pronunciation of these is a guess, so their scores are rough: ${guessed}.`,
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
  if (value < settings.weak) return "bad";
  return value < settings.clear || word.phones.some((phone) => phone.mispronounced) ? "unsure" : "good";
}

function chip(tag, mark, name, note) {
  const element = make(tag, { className: "word" }, make("span", { textContent: name }), make("small", { textContent: note }));
  element.dataset.mark = mark;
  return element;
}

function soundsOf(attempt, word) {
  const phones = word.phones.map((phone) => {
    if (word.status !== "ok") return chip("li", "unknown", phone.ipa, "not heard");
    if (!phone.mispronounced) return chip("li", "good", phone.ipa, "clear");
    return chip("li", "bad", phone.ipa, phone.sounds_like ? `sounded like /${phone.sounds_like_ipa}/` : "unclear");
  });
  const ipa = word.phones.length ? ` /${word.phones.map((phone) => phone.ipa).join("")}/` : "";
  const head = make("div", { className: "head" }, make("h3", { textContent: spelt(word) + ipa }));
  if (word.start !== null) {
    head.append(make("button", { type: "button", textContent: "Hear it again", onclick: () => play(attempt, word.start, word.end) }));
  }
  return [head, make("ol", { className: "reading" }, ...phones)];
}

function wordOf(attempt, word, card) {
  const mark = markOf(word);
  const isOmitted = word.status === "not spoken";
  const note = mark !== "unknown" ? word.scores.accuracy.value.toFixed(0) : isOmitted ? "not heard" : "no score";
  const button = chip("button", mark, spelt(word), note);
  button.classList.toggle("omitted", isOmitted);
  button.setAttribute("aria-label", `${spelt(word)}: ${MARKS[mark] ? `${MARKS[mark]}, ${note} of 10` : note}`);
  button.setAttribute("aria-expanded", false);
  button.onclick = () => {
    for (const other of card.querySelectorAll("button.word")) other.setAttribute("aria-expanded", other === button);
    const sounds = card.querySelector(".sounds");
    sounds.replaceChildren(...soundsOf(attempt, word));
    sounds.hidden = false;
    sounds.scrollIntoView({ block: "nearest" });
    if (word.start !== null) play(attempt, word.start, word.end);
  };
  return make("li", {}, button);
}

function show(attempt) {
  const { answer } = attempt;
  const earlier = tries.findLast((other) => other.text === attempt.text)?.answer.scores ?? {};
  const card = byId("try").content.firstElementChild.cloneNode(true);
  const part = (selector) => card.querySelector(selector);
  tries.push(attempt);
  part("h2").textContent = `Try ${tries.length}`;
  part(".asked").textContent = attempt.text;
  part(".play-all").onclick = () => play(attempt);
  for (const message of messagesOf(answer)) {
    part(".messages").appendChild(make("li", { textContent: message })).dataset.tone = "unsure";
  }
  for (const [name, label] of Object.entries(ASPECTS)) {
    if (answer.scores[name]) part(".scores").append(scoreOf(label, answer.scores[name], earlier[name]));
  }
  part(".reading").append(...answer.words.map((word) => wordOf(attempt, word, card)));
  byId("tries").prepend(card);
  card.focus();
}

byId("record").onclick = toggleRecording;
byId("choose").onclick = () => busy || recorder || byId("file").click();
byId("file").onchange = (event) => {
  score(event.target.files[0]);
  event.target.value = "";
};
byId("examples").onchange = (event) => {
  byId("text").value = event.target.value || byId("text").value;
};
byId("signin").onsubmit = (event) => {
  event.preventDefault();
  score(refused);
};
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") score(event.dataTransfer.files[0]);
  });
}
