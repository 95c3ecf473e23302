const VERDICTS = { r: true, f: false, u: null };
const STEPS = { arrowdown: 1, arrowup: -1 };
const player = new Audio();
// Marks are sent again until the server has taken them, since a rerun can swallow a message.
let waiting = [];
let latest = 0;

function draw(list, template, data) {
  while (list.children.length > data.rows.length) list.lastChild.remove();
  data.rows.forEach((row, at) => {
    const line = list.children[at] ?? list.appendChild(template.content.firstElementChild.cloneNode(true));
    const own = waiting.findLast((mark) => `${mark.about}` === `${row.about}`);
    const [isRight, isMarked] = own ? [own.isRight, true] : [row.isRight, row.isMarked];
    const [picture, verdict] = [line.querySelector("img"), line.querySelector(".verdict")];
    if (picture.getAttribute("src") !== row.picture) picture.src = row.picture;
    line.querySelector("b").textContent = row.title;
    line.querySelector("small").textContent = row.cause;
    verdict.textContent = isRight === null ? "" : `${isRight ? "right" : "false"}, by ${isMarked ? "ear" : "the labels"}`;
    verdict.style.setProperty("--colour", data.colours[isRight ? 0 : 1]);
    line.ariaCurrent = `${at === list.current}`;
  });
}

function play(row, button) {
  if (player.src.endsWith(row.sound) && !player.paused) return player.pause();
  player.onpause?.();
  player.src = row.sound;
  player.onplaying = () => (button.textContent = "Stop");
  player.onpause = () => (button.textContent = "Play");
  player.onerror = () => (button.textContent = "No audio");
  player.play().catch(() => {}); // onerror has said so
}

export default function ({ data, parentElement, setStateValue, setTriggerValue }) {
  const [list, template] = ["ol", "template"].map((tag) => parentElement.querySelector(tag));
  waiting = waiting.filter((mark) => mark.number > data.taken);
  if (list.view !== `${data.view}`) Object.assign(list, { view: `${data.view}`, current: 0, scrollTop: 0 });

  function act(key) {
    const row = data.rows[list.current];
    if (!row) return;
    if (key in VERDICTS) {
      latest = Math.max(latest + 1, Date.now());
      waiting.push({ number: latest, about: row.about, isRight: VERDICTS[key] });
      setStateValue("marks", [...waiting]);
    }
    if (key in STEPS) {
      list.current = Math.min(Math.max(list.current + STEPS[key], 0), data.rows.length - 1);
      list.children[list.current].scrollIntoView({ block: "nearest" });
    }
    if (key === " ") play(row, list.children[list.current].querySelector("button"));
    if (key === "e") setTriggerValue("explain", row.about);
    draw(list, template, data);
  }

  list.onclick = ({ target }) => {
    if (!target.closest("li")) return;
    list.current = [...list.children].indexOf(target.closest("li"));
    list.focus({ preventScroll: true });
    act(target.dataset.key ?? (target.tagName === "IMG" ? " " : ""));
  };
  list.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    const isOurs = key in VERDICTS || key in STEPS || (key === " " && event.target === list);
    if (!isOurs || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation(); // R would rerun the page
    act(key);
  };
  list.onscroll = () => {
    const isNearEnd = list.scrollTop + 2 * list.clientHeight > list.scrollHeight;
    if (data.more && isNearEnd && list.asked !== `${data.view} ${data.more}`) {
      list.asked = `${data.view} ${data.more}`;
      setStateValue("more", { view: data.view, rows: data.more });
    }
  };
  draw(list, template, data);
  if (document.activeElement === document.body) list.focus({ preventScroll: true });
}
