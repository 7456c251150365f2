// A moment may have only one keyframe. So a mouse that lingers over it gets its clip to scrub through.
import { ask, pause } from "./api.js";
import { h } from "./dom.js";

const LINGER_MS = 400;

export function skim(frame, clip) {
  frame.addEventListener("pointerenter", async (entered) => {
    if (entered.pointerType !== "mouse") return;
    const hovering = new AbortController();
    const { signal } = hovering;
    let pointer = entered;
    let video = null;
    const follow = () => {
      if (!video) return;
      const { left, width } = frame.getBoundingClientRect();
      const share = Math.max(0, Math.min((pointer.clientX - left) / width, 0.99));
      video.currentTime = share * video.duration;
      frame.dataset.scrubbing = "";
      frame.style.setProperty("--scrubbed", `${100 * share}%`);
    };
    frame.addEventListener("pointermove", (moved) => ((pointer = moved), follow()), { signal });
    frame.addEventListener("pointerleave", () => hovering.abort(), { signal });

    await pause(LINGER_MS);
    const content = await ask(clip, { signal }).then((response) => response.blob()).catch(() => null);
    if (!content || signal.aborted) return; // the keyframes go on serving
    const loading = h("video", { src: URL.createObjectURL(content), muted: true, preload: "auto" });
    loading.addEventListener("loadeddata", () => (frame.querySelector("img").after((video = loading)), follow()), { signal });
    signal.addEventListener("abort", () => {
      loading.remove();
      delete frame.dataset.scrubbing;
      URL.revokeObjectURL(loading.src);
    });
  });
}
