// One player for every file: the source itself, clips made one after another, or just pictures.
import { ask, mediaPath } from "./api.js";
import { fill, h, icon, iconButton } from "./dom.js";
import { clock } from "./words.js";

const CLIP_S = 10;
const FRAME_S = 0.02; // less than any frame lasts

/** file: as /api/files/ID gives it. It starts at `from`, and pauses once at `to`. */
export function player(file, { from = 0, to = null, autoplay = false, onTime, signal }) {
  const keyframes = file.moments.flatMap(([, , times]) => times);
  const nearestKeyframe = (time) => keyframes.reduce((best, each) => (Math.abs(each - time) < Math.abs(best - time) ? each : best));
  let { how, reason } = file.playback;
  let now = from;
  let clip = null;

  const picture = h("img", { alt: "", draggable: false });
  const video = h("video", { playsInline: true, preload: "auto", onclick: toggle });
  const screen = h("div.screen", picture, video);
  const playButton = iconButton("play", "Play", toggle);
  const soundButton = iconButton("sound", "Mute", () => (video.muted = !video.muted));
  const slider = h("input.grow", { type: "range", min: 0, max: file.duration_s, step: "any", "aria-label": "Position" });
  const [time, note] = [h("span.time"), h("p.note", { hidden: true })];
  const fullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : element.requestFullscreen());
  const element = h("div.player",
    h("div.stage", screen),
    h("div.controls", { hidden: !file.duration_s }, playButton, time, slider, soundButton, iconButton("full", "Full screen", fullScreen)),
    note);

  const moves = () => how === "source" || how === "clips";
  const zero = () => (how === "clips" ? clip.start : -file.offset_s);
  const clipFrom = (start) => ({ start, end: Math.min(to > start ? Math.min(to, start + 3 * CLIP_S) : start + CLIP_S, file.duration_s) });

  function showTime() {
    slider.value = now;
    slider.ariaValueText = time.textContent = `${clock(now)} / ${clock(file.duration_s)}`;
    onTime?.(now);
  }

  function showPicture() {
    picture.src = how === "still" ? mediaPath(file.file, "still") : mediaPath(file.file, "picture", { t: nearestKeyframe(now) });
    video.classList.remove("ready");
  }

  function seek(wanted, playing = !video.paused) {
    now = Math.max(0, Math.min(wanted, file.duration_s - 5 * FRAME_S));
    showPicture();
    showTime();
    playButton.hidden = soundButton.hidden = !moves();
    note.hidden = !reason;
    fill(note, `Only stills of this file can be shown. ${reason}`);
    if (!moves()) return;
    if (how === "clips") video.src = mediaPath(file.file, "clip", (clip = clipFrom(now)));
    else {
      if (!video.src) video.src = mediaPath(file.file, "source");
      video.currentTime = now - zero() + FRAME_S / 2;
    }
    if (playing) play();
  }

  // A browser may refuse to start with sound, and a seek may interrupt: both leave it paused.
  const play = () => video.play().catch(() => {});

  function toggle() {
    if (!moves()) return;
    if (!video.paused) video.pause();
    else if (video.ended) seek(now < file.duration_s - 0.3 ? clip.end : 0, true);
    else play();
  }

  function follow() {
    if (video.paused || signal.aborted) return;
    if (video.readyState >= 2 && !video.seeking && !slider.matches(":active")) {
      now = video.currentTime + zero();
      showTime();
      if (how === "source" && to && now >= to - 3 * FRAME_S) {
        video.pause();
        to = null;
      }
    }
    requestAnimationFrame(follow);
  }

  async function fallBack() {
    if (how === "source") how = "clips";
    else {
      const why = await ask(video.src).then(() => "This browser cannot play its clips.", (error) => error.message);
      [how, reason] = ["keyframes", why];
    }
    if (!signal.aborted) seek(now, autoplay);
  }

  const listen = (target, kinds, action) => kinds.split(" ").forEach((kind) => target.addEventListener(kind, action, { signal }));
  listen(picture, "load", () => screen.style.setProperty("--shape", picture.naturalWidth / picture.naturalHeight));
  listen(video, "loadeddata seeked", () => video.classList.toggle("ready", !video.seeking));
  listen(video, "error", fallBack);
  listen(video, "play", follow);
  listen(video, "play pause emptied", () => (fill(playButton, icon(video.paused ? "play" : "pause")).ariaLabel = video.paused ? "Play" : "Pause"));
  listen(video, "volumechange", () => (fill(soundButton, icon(video.muted ? "muted" : "sound")).ariaPressed = video.muted));
  listen(video, "playing", () => {
    const hasNext = how === "clips" && clip.end !== to && clip.end < file.duration_s;
    if (hasNext) fetch(mediaPath(file.file, "clip", clipFrom(clip.end)), { signal }).then((made) => made.blob()).catch(() => {});
  });
  listen(video, "ended", () => {
    now = clip?.end ?? file.duration_s;
    if (now === to) to = null;
    else if (now < file.duration_s - 0.3) seek(now, true);
  });
  listen(slider, "input", () => ((now = Number(slider.value)), showPicture(), showTime()));
  listen(slider, "change", () => ((to = null), seek(Number(slider.value))));
  listen(slider, "keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) (event.preventDefault(), seek(now + step));
  });
  signal.addEventListener("abort", () => (video.removeAttribute("src"), video.load()));
  seek(from, autoplay);

  /** Stop on the nearest keyframe, which is what a box is drawn on. Gives its time. */
  function holdKeyframe(near = now) {
    video.pause();
    seek(nearestKeyframe(near), false);
    return nearestKeyframe(near);
  }

  return { element, screen, toggle, seek, holdKeyframe, now: () => now };
}
