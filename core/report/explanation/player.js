// The timeline and its sound. The dashboard calls the default export on every rerun, and a report calls it once.
// Text from the data goes through textContent only.

const SKELETON = `
  <div class="em-bar">
    <button class="em-play">Play</button>
    <span class="em-clock"></span>
    <label><input class="em-loop" type="checkbox"> Loop</label>
    <span class="em-slowed"></span>
    <span class="em-hint"></span>
    <button class="em-clear" hidden>Clear mask</button>
    <button class="em-in" aria-label="Zoom in" title="Zoom in on the playhead">+</button>
    <button class="em-out" aria-label="Zoom out" title="Zoom out">−</button>
  </div>
  <div class="em-stage" tabindex="0" role="group"
       aria-label="Timeline. Space plays, and the arrow keys move the playhead.">
    <div class="em-plot"></div>
    <div class="em-over"><div class="em-masks"></div><div class="em-head"></div></div>
    <div class="em-bands"><div class="em-boxes"></div></div>
    <div class="em-pitch" role="group" aria-label="Frequencies on show">
      <button class="em-higher" aria-label="Show higher frequencies" title="Higher">▲</button>
      <button class="em-closer" aria-label="Magnify frequencies" title="Zoom in on frequency">+</button>
      <button class="em-wider" aria-label="Show more frequencies" title="Zoom out in frequency">−</button>
      <button class="em-lower" aria-label="Show lower frequencies" title="Lower">▼</button>
    </div>
  </div>
  <div class="em-words" role="group" aria-label="Transcript" hidden></div>
  <div class="em-versions" role="group" aria-label="Version to play"></div>
  <audio aria-busy="true"></audio>`;
const DRAG_PIXELS = 4;
const PAUSED_TICK_MS = 60; // asking for every frame would keep the browser busy while a job needs the cores
const KEY_STEP_SECONDS = 0.1;
const SHORTEST_VIEW_SECONDS = 0.25;
const NARROWEST_VIEW = 1 / 16; // of the spectrogram's height
const SHORTEST_REST_SECONDS = 0.05;
const TICK_PIXELS = 26;
const NARROW_PIXELS = 500; // on a phone, the axis of amplitude gives way to the evidence
const PREFETCH_BELOW_SECONDS = 120;

function loadPlotly(url) {
  window.earmarkPlotly ??= new Promise((resolve, reject) => {
    if (!url) return resolve(window.Plotly);
    // Streamlit's own charts set window.Plotly too, so keep hold of ours.
    const script = Object.assign(document.createElement("script"), { src: url, onerror: reject });
    script.onload = () => resolve(window.Plotly);
    document.head.append(script);
  });
  return window.earmarkPlotly;
}

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// The spectrogram's scale, from 0 to 1, as in core/explain/frequency/cells.py.
const heightOf = (hz, { corner, top }) => Math.log1p(hz / corner) / Math.log1p(top / corner);
const hzAt = (height, { corner, top }) => corner * Math.expm1(height * Math.log1p(top / corner));

// Round frequencies, the roundest first, as many as have room.
function ticks(scale, [low, high], pixels) {
  const found = [];
  const room = (TICK_PIXELS * (high - low)) / pixels;
  for (const step of [1e5, 5e4, 1e4, 5e3, 1e3, 500, 100, 50]) {
    for (let hz = step; hz < scale.top; hz += step) {
      const at = heightOf(hz, scale);
      const isRound = step >= (hzAt(at + room, scale) - hz) / 3;
      if (isRound && at > low && at < high && found.every(([other]) => Math.abs(other - at) > room)) found.push([at, hz]);
    }
  }
  return { tickvals: found.map(([at]) => at), ticktext: found.map(([, hz]) => `${hz / 1000}`) };
}

// One position, shared by every version. Sounds are fetched whole, so that seeking needs nothing of the server.
class Sound {
  constructor(audio) {
    this.audio = audio;
    this.blobs = new Map();
    this.url = null;
    this.heldTime = 0; // the position, while no sound is ready to keep it
    this.slowdown = 1; // of the sound that is loaded. Times here are the clip's own
    this.cuts = []; // the stretches that are cut out of that sound, which the playhead skips
    this.playing = false;
    audio.onended = () => (this.playing = false);
  }

  get time() {
    const skip = (time, [start, end]) => (time >= start ? time + end - start : time);
    return this.heldTime ?? this.cuts.reduce(skip, this.audio.currentTime / this.slowdown);
  }

  inSound(time) {
    const cut = this.cuts.reduce((sum, [start, end]) => sum + Math.max(0, Math.min(end, time) - start), 0);
    return (time - cut) * this.slowdown;
  }

  seek(time) {
    if (this.heldTime === null) this.audio.currentTime = this.inSound(time);
    else this.heldTime = time;
  }

  setPlaying(playing) {
    this.playing = playing;
    if (!playing) this.audio.pause();
    else if (this.heldTime === null) this.audio.play().catch(() => {}); // a switch may interrupt the start
  }

  fetch(url) {
    if (!this.blobs.has(url)) {
      const blob = fetch(url).then((reply) => (reply.ok ? reply.blob() : Promise.reject(reply.status)));
      this.blobs.set(url, blob.then(URL.createObjectURL, () => void this.blobs.delete(url)));
    }
    return this.blobs.get(url);
  }

  async use(url, slowdown, cuts) {
    if (url === this.url) return;
    this.url = url;
    this.audio.ariaBusy = true;
    const source = await this.fetch(url);
    if (url !== this.url) return;
    if (!source) {
      this.url = null;
      return this.setPlaying(false); // the wrong version must not play on under this one's name
    }
    this.heldTime = this.time;
    this.slowdown = slowdown;
    this.cuts = cuts;
    this.audio.src = source;
    this.audio.onloadedmetadata = () => {
      const at = this.inSound(this.heldTime);
      // If all that follows the playhead is cut out, what is left plays from its start.
      this.audio.currentTime = this.playing && at > this.audio.duration - SHORTEST_REST_SECONDS ? 0 : at;
      this.heldTime = null;
      this.audio.ariaBusy = url !== this.url;
      this.setPlaying(this.playing);
    };
  }

  keepOnly(urls) {
    for (const [url, source] of this.blobs) {
      if (urls.includes(url)) continue;
      this.blobs.delete(url);
      // It may play on until its successor has arrived.
      source.then((address) => address && setTimeout(() => URL.revokeObjectURL(address), 30000));
    }
  }
}

class Player {
  constructor(parent) {
    this.root = element("div", "em-player");
    this.root.innerHTML = SKELETON;
    parent.append(this.root);
    this.part = (name) => this.root.querySelector(`.em-${name}`);
    this.sound = new Sound(this.root.querySelector("audio"));
    this.chosen = "original";
    this.dragged = element("div", "em-drag");
    this.listen();
    requestAnimationFrame(() => this.tick());
  }

  update(data, onSpans, onWord, onBoxes) {
    const before = this.data;
    Object.assign(this, { data, onSpans, onWord, onBoxes });
    if (data.clip !== before?.clip || data.scale.top !== before.scale.top) this.heights = [0, 1];
    if (data.clip !== before?.clip) {
      this.sound.setPlaying(false);
      this.sound.seek(0);
      this.range = [0, data.seconds];
      this.chosen = "original";
    } else if (data.focus && data.focus.count !== before.focus?.count) {
      if (!data.focus.keys.includes(this.chosen)) this.chosen = data.focus.keys[0];
      if (data.focus.at !== null) this.sound.seek(data.focus.at);
    }
    this.root.style.setProperty("--em-score", data.colour);
    this.root.style.setProperty("--em-legend", `${20 * Math.max(0, data.curves - 2)}px`);
    const drag = onBoxes ? "Drag to mask a span, or box a sound below." : "Drag to mask a span.";
    this.part("hint").textContent = onSpans ? `Click to seek. ${drag} Shift adds another.` : "Click to seek.";
    this.part("slowed").textContent = data.slowdown > 1 ? `Plays ${Math.round(data.slowdown)} times slower` : "";
    this.part("clear").hidden = !(onSpans && this.spans.length + data.boxes.length);
    const hadFocus = this.part("versions").contains(document.activeElement);
    this.part("versions").replaceChildren(...data.versions.map((version) => this.card(version)));
    if (hadFocus) this.part("stage").focus({ preventScroll: true }); // or the keys would go dead
    const urls = data.versions.map((version) => version.url);
    this.sound.keepOnly(urls);
    this.choose(this.chosen);
    this.placeWords();
    if (data.seconds < PREFETCH_BELOW_SECONDS) urls.forEach((url) => this.sound.fetch(url));
  }

  get spans() {
    return this.data.versions.find((version) => version.key === "spans")?.masked ?? [];
  }

  card({ key, title, score, scoreText, transcript }) {
    const card = element("button", "em-version");
    const meter = element("span", "em-meter");
    meter.hidden = score === null && scoreText !== ""; // a plain number has no scale
    meter.style.setProperty("--em-share", `${100 * (score ?? 0)}%`);
    const line = element("span", "em-line");
    line.append(element("b", "em-score", scoreText || "…"), element("span", "em-target", this.data.target));
    card.append(element("span", "em-title", title), line, meter);
    if (transcript !== null) {
      line.hidden = meter.hidden = scoreText === "";
      card.append(element("span", "em-transcript", transcript || "(nothing is written)"));
    }
    card.dataset.key = key;
    line.title = this.data.target; // a narrow card cuts a long name short
    return card;
  }

  choose(key) {
    this.version = this.data.versions.find((version) => version.key === key) ?? this.data.versions[0];
    this.chosen = this.version.key;
    for (const card of this.part("versions").children) {
      card.setAttribute("aria-pressed", card.dataset.key === this.chosen);
    }
    this.sound.use(this.version.url, this.data.slowdown, this.version.isCut ? this.version.masked : []);
    this.draw();
    this.shadeMasks();
  }

  async draw() {
    const plotly = await loadPlotly(this.data.plotly);
    // The verdict and the cards are painted first, and several requests to draw become one.
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    const { data, layout } = this.data.figure;
    const { color, fontFamily } = getComputedStyle(this.root);
    const size = this.part("plot").clientWidth;
    const tallness = this.part("plot").clientHeight;
    const { picture } = this.version;
    const drawn = JSON.stringify([this.data.figure, this.range, this.heights, picture, color, size, tallness]);
    if (drawn === this.drawn || !size) return;
    this.drawn = drawn;
    this.root.classList.toggle("em-dark", Number(color.match(/\d+/g)[1]) > 128); // light text, so a dark page
    const share = layout.yaxis3.domain[1];
    const marks = ticks(this.data.scale, this.heights, share * (tallness - layout.margin.t - layout.margin.b));
    const themed = {
      ...structuredClone(layout),
      width: size,
      height: tallness,
      images: picture ? [{ ...layout.images[0], source: picture }] : structuredClone(layout.images),
      yaxis3: { ...layout.yaxis3, ...marks, range: [...this.heights] },
      xaxis: { ...layout.xaxis, range: [...this.range] },
      font: { color, family: fontFamily, size: 13 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
    };
    if (size < NARROW_PIXELS) {
      Object.assign(themed.margin, { l: 46, r: 36 });
      themed.yaxis.visible = false;
      themed.yaxis2.title.text = themed.yaxis2.title.text.replace("<br>", " ");
    }
    await plotly.react(this.part("plot"), structuredClone(data), themed, { displayModeBar: false, doubleClick: false });
    const { l, t, w, h } = this.part("plot")._fullLayout._size;
    Object.assign(this.part("over").style, { left: `${l}px`, top: `${t}px`, width: `${w}px`, height: `${h}px` });
    const below = { top: `${t + h * (1 - share)}px`, height: `${h * share}px` };
    Object.assign(this.part("bands").style, below, { left: `${l}px`, width: `${w}px` });
    Object.assign(this.part("pitch").style, below, { left: `${l + w + 8}px`, display: "flex" });
    this.part("higher").disabled = this.heights[1] >= 1;
    this.part("lower").disabled = this.heights[0] <= 0;
    Object.assign(this.part("words").style, { marginLeft: `${l}px`, width: `${w}px` });
    this.shadeMasks();
    this.placeWords();
  }

  placeWords() {
    const buttons = this.data.words.map(({ position, start, end, text, tip, is_chosen }) => {
      const button = this.place(element("button", tip ? "em-word em-wrong" : "em-word", text), start, end);
      Object.assign(button, { title: tip || text, ariaPressed: is_chosen, disabled: !this.onWord });
      // On the press, as for the cards. A click without a press comes from the keyboard.
      button.onpointerdown = () => this.onWord?.(position);
      button.onclick = ({ detail }) => detail || this.onWord(position);
      return button;
    });
    this.part("words").replaceChildren(...buttons);
    this.part("words").hidden = !buttons.length;
  }

  place(box, start, end = start) {
    const [from, to] = this.range;
    box.style.left = `${(100 * (start - from)) / (to - from)}%`;
    box.style.width = `${(100 * (end - start)) / (to - from)}%`;
    return box;
  }

  shadeMasks() {
    const boxes = this.version.masked.map((span) => this.place(element("div", "em-mask"), ...span));
    this.part("masks").replaceChildren(...boxes);
    this.part("boxes").replaceChildren(...this.data.boxes.map((box) => this.placeBox(element("div", "em-box"), box)));
  }

  placeBox(box, [start, end, ...band]) {
    const [from, to] = this.heights;
    const [low, high] = band.map((hz) => (100 * (heightOf(hz, this.data.scale) - from)) / (to - from));
    Object.assign(box.style, { top: `${100 - high}%`, bottom: `${low}%` });
    return this.place(box, start, end);
  }

  hzAt(event) {
    const { bottom, height } = this.part("bands").getBoundingClientRect();
    const [from, to] = this.heights;
    const hz = hzAt(from + clamp((bottom - event.clientY) / height, 0, 1) * (to - from), this.data.scale);
    return Math.round(hz);
  }

  showHeights(length, middle) {
    length = clamp(length, NARROWEST_VIEW, 1);
    const low = clamp(middle - length / 2, 0, 1 - length);
    this.heights = [low, low + length];
    this.draw();
  }

  timeAt(event) {
    const { left, width } = this.part("over").getBoundingClientRect();
    const [from, to] = this.range;
    return from + clamp((event.clientX - left) / width, 0, 1) * (to - from);
  }

  show(length, start) {
    length = clamp(length, Math.min(SHORTEST_VIEW_SECONDS / this.data.slowdown, this.data.seconds), this.data.seconds);
    start = clamp(start ?? this.sound.time - length / 2, 0, this.data.seconds - length);
    this.range = [start, start + length];
    this.draw();
  }

  listen() {
    const viewLength = () => this.range[1] - this.range[0];
    this.part("play").onclick = () => this.sound.setPlaying(!this.sound.playing);
    this.part("loop").onchange = (event) => (this.sound.audio.loop = event.target.checked);
    this.part("clear").onclick = () => {
      if (this.spans.length) this.onSpans([]);
      if (this.data.boxes.length) this.onBoxes([]);
    };
    const tallness = () => this.heights[1] - this.heights[0];
    const middle = () => this.heights[0] + tallness() / 2;
    // The first step goes to the last box drawn, or else to the strongest event.
    const subject = () => {
      const band = tallness() === 1 && (this.data.boxes.at(-1)?.slice(2) ?? this.data.band);
      return band ? (heightOf(band[0], this.data.scale) + heightOf(band[1], this.data.scale)) / 2 : middle();
    };
    this.part("closer").onclick = () => this.showHeights(tallness() / 2, subject());
    this.part("wider").onclick = () => this.showHeights(tallness() * 2, middle());
    this.part("higher").onclick = () => this.showHeights(tallness(), middle() + tallness() / 3);
    this.part("lower").onclick = () => this.showHeights(tallness(), middle() - tallness() / 3);
    this.part("pitch").onpointerdown = this.part("pitch").onkeydown = (event) => event.stopPropagation();
    this.part("in").onclick = () => this.show(viewLength() / 2);
    this.part("out").onclick = () => this.show(viewLength() * 2);
    // On the row, and on the press: a rerun may replace a card between press and release.
    const pick = ({ target }) => target.closest(".em-version") && this.choose(target.closest(".em-version").dataset.key);
    this.part("versions").onpointerdown = this.part("versions").onclick = pick;
    this.part("stage").onpointerdown = (event) => this.press(event);
    this.part("stage").onkeydown = this.part("versions").onkeydown = (event) => this.key(event);
    this.part("versions").onkeyup = (event) => event.key === " " && event.preventDefault(); // Enter picks a card
    this.part("stage").onwheel = (event) => {
      const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
      if (sideways) this.show(viewLength(), this.range[0] + (viewLength() * sideways) / 1000);
    };
    new ResizeObserver(() => this.data && this.draw()).observe(this.root);
  }

  key(event) {
    const step = { ArrowLeft: -KEY_STEP_SECONDS, ArrowRight: KEY_STEP_SECONDS }[event.key];
    if (event.key === " ") this.sound.setPlaying(!this.sound.playing);
    else if (step) this.sound.seek(clamp(this.sound.time + step / this.data.slowdown, 0, this.data.seconds));
    else return;
    event.preventDefault();
  }

  press(down) {
    if (down.button || down.clientY < this.part("over").getBoundingClientRect().top) return; // the legend
    const start = this.timeAt(down);
    const isDrag = (event) => this.onSpans && Math.abs(event.clientX - down.clientX) > DRAG_PIXELS;
    const span = (event) => [start, this.timeAt(event)].sort((a, b) => a - b);
    const isBelow = this.onBoxes && down.clientY >= this.part("bands").getBoundingClientRect().top;
    const band = (event) => [this.hzAt(down), this.hzAt(event)].sort((a, b) => a - b);
    const isBox = (event) =>
      isBelow && Math.abs(event.clientY - down.clientY) > DRAG_PIXELS && this.hzAt(down) !== this.hzAt(event);
    const gesture = new AbortController();
    const on = (name, act) => window.addEventListener(name, act, { signal: gesture.signal });
    const finish = () => {
      gesture.abort();
      this.dragged.remove();
    };
    on("pointermove", (event) => {
      if (!isDrag(event)) return this.dragged.remove();
      this.dragged.style.cssText = "";
      if (isBox(event)) this.part("bands").append(this.placeBox(this.dragged, [...span(event), ...band(event)]));
      else this.part("over").append(this.place(this.dragged, ...span(event)));
    });
    on("pointercancel", finish);
    on("pointerup", (event) => {
      finish();
      if (!isDrag(event) || start === this.timeAt(event)) this.sound.seek(start);
      else if (isBox(event)) this.onBoxes([...(event.shiftKey ? this.data.boxes : []), [...span(event), ...band(event)]]);
      else this.onSpans([...(event.shiftKey ? this.spans : []), span(event)]);
    });
  }

  tick() {
    if (!this.root.isConnected) return this.sound.setPlaying(false);
    const { time, playing } = this.sound;
    const [from, to] = this.range;
    if (playing && (time < from || time > to + 0.01)) this.show(to - from, time);
    const colour = getComputedStyle(this.root).color;
    const state = `${time} ${playing} ${from} ${to} ${colour}`;
    if (state !== this.state) {
      if (!this.state?.endsWith(colour)) this.draw(); // the theme has changed
      this.state = state;
      this.place(this.part("head"), time);
      this.part("clock").textContent = `${time.toFixed(2)} / ${this.data.seconds.toFixed(2)} s`;
      const label = playing ? "Pause" : "Play";
      if (this.part("play").textContent !== label) this.part("play").textContent = label;
    }
    if (playing) requestAnimationFrame(() => this.tick());
    else setTimeout(() => this.tick(), PAUSED_TICK_MS);
  }
}

export default function mount({ data, parentElement, setTriggerValue }) {
  if (!parentElement.earmarkPlayer?.root.isConnected) parentElement.earmarkPlayer = new Player(parentElement);
  const sender = (name, field) => setTriggerValue && ((value) => setTriggerValue(name, { [field]: value }));
  const onBoxes = data.drawsBoxes && sender("box", "boxes");
  parentElement.earmarkPlayer.update(data, sender("mask", "spans"), sender("word", "position"), onBoxes);
}
