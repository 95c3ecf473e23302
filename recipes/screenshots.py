"""The manual's pictures, in docs/images: `python -m recipes.screenshots CORPORA YAMNET_FILE`.

CORPORA is a folder with `esc50` and `librispeech` (dev-clean) in it, as for `earmark benchmark --data`.
YAMNET_FILE is the model's .tflite file. It needs Chromium.
"""

import argparse
import io
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image
from playwright.sync_api import FloatRect, Page, sync_playwright

from core.audio.codec import encode_audio
from core.benchmark.mixing import Part, render
from core.corpora.local import Corpora
from core.storage.workspace import PROJECT
from tests.browser.conftest import (
    QUIET_NETWORK,
    choose,
    chromium_path,
    click,
    new_tab,
    press,
    running_app,
    settle,
)

IMAGES = PROJECT / "docs" / "images"
_FRAMES_OF_A_VERSION, _FRAME_MS = 20, 120
_HOLD_AT = "(audio, share) => { audio.currentTime = share * audio.duration; }"
_DOG = "2-122104-B-0"
# With these gains, the rooster is as loud as the speech.
_ROOSTER_UNDER_SPEECH = (
    Part("librispeech", "8297-275155-0032", start=1.58, end=4.58, at=0.0, gain=0.8258),
    Part("esc50", "1-43382-A-1", start=0.04, end=1.24, at=0.79, gain=0.1981),
)


def explain_the_dog(page: Page) -> None:
    page.get_by_text(re.compile("^Dog · ")).click()
    page.get_by_text(re.compile("(decide|says) “Dog”")).wait_for()
    press(page.locator(".st-key-explain-run"), "Explain")
    page.get_by_text("The model says “Dog”").wait_for()
    page.locator('.em-version[data-key="removed"] .em-score', has_text="%").wait_for()


def lift_the_rooster(page: Page) -> None:
    choose(page, "Clip", "rooster")
    click(page.get_by_text(re.compile("^Chicken, rooster · ")))
    click(page.get_by_text("Frequency", exact=True))
    press(page.locator(".st-key-explain-run"), "Explain")
    page.locator('.em-version[data-key="removed"]', has_text="sound").wait_for()


def reveal_the_cough(page: Page) -> None:
    press(page, "Next")
    press(page, "Reveal")
    page.get_by_text("curve peaks on the cough").wait_for()


def wait_for_a_plot(page: Page) -> None:
    page.locator(".legendtext").first.wait_for(state="attached")


# Each picture's page, and what to do there first.
PICTURES: dict[str, tuple[str, Callable[[Page], None]]] = {
    "player": ("", explain_the_dog),
    "explain": ("", explain_the_dog),
    "frequency": ("", lift_the_rooster),
    "benchmark": ("benchmark", wait_for_a_plot),
    "clever-hans": ("clever_hans", reveal_the_cough),
    "prioritize": ("prioritize", wait_for_a_plot),
}


def verdict_and_player(page: Page) -> FloatRect:
    top, cards = (
        page.get_by_text("The model says").first.bounding_box(),
        page.locator(".em-versions").bounding_box(),
    )
    assert top and cards
    height = cards["y"] + cards["height"] - top["y"]
    return {"x": cards["x"] - 16, "y": top["y"] - 12, "width": cards["width"] + 32, "height": height + 22}


def write_clips(corpora: Corpora, folder: Path) -> None:
    dog, mixture = corpora.path("esc50", _DOG), render(_ROOSTER_UNDER_SPEECH, corpora)
    shutil.copyfile(dog, folder / f"dog{dog.suffix}")
    (folder / "rooster-under-speech.wav").write_bytes(encode_audio(mixture.samples, mixture.rate))


def save(page: Page, path: Path) -> None:
    page.screenshot(path=path, clip=verdict_and_player(page) if path.stem == "frequency" else None)
    Image.open(path).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)


def animate(page: Page, path: Path) -> None:
    """The playhead's way through each of three versions. It is set for each frame, so no frame is timed."""
    frames, audio = [], page.locator(".em-player audio")
    for version in ("original", "important", "removed"):
        page.locator(f'.em-version[data-key="{version}"]').click()
        page.wait_for_selector(".em-player audio[aria-busy=false]", state="attached")
        for step in range(_FRAMES_OF_A_VERSION):
            audio.evaluate(_HOLD_AT, step / _FRAMES_OF_A_VERSION)
            page.wait_for_timeout(200)
            frames.append(
                Image.open(io.BytesIO(page.screenshot(clip=verdict_and_player(page)))).convert("RGB")
            )
    palette = frames[0].quantize(128)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    first.save(path, save_all=True, append_images=rest, duration=_FRAME_MS, loop=0, optimize=True)


def main(corpora: Path, yamnet: Path, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, clips = Path(scratch, "home"), Path(scratch, "clips")
        for folder in (clips, models := home / "downloaded-models"):
            folder.mkdir(parents=True)
        shutil.copyfile(yamnet, models / "yamnet.tflite")
        write_clips(Corpora([str(corpora)]), clips)
        with running_app("--data", clips, EARMARK_HOME=str(home)) as url, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET_NETWORK)
            for name in names:
                address, prepare = PICTURES[name]
                with new_tab(browser) as page:
                    page.set_viewport_size(
                        {"width": 1280, "height": 800 if name in ("player", "explain") else 1000}
                    )
                    page.goto(f"{url}/{address}")
                    prepare(page)
                    page.get_by_role("button", name="Cancel").wait_for(state="detached")
                    settle(page)
                    page.mouse.move(0, 0)
                    page.wait_for_timeout(2000)  # plots are drawn after the script has ended
                    if name == "player":
                        animate(page, IMAGES / "player.gif")
                    else:
                        save(page, IMAGES / f"{name}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("yamnet", type=Path)
    parser.add_argument("--only", nargs="+", choices=PICTURES, default=list(PICTURES))
    given = parser.parse_args()
    main(given.corpora, given.yamnet, given.only)
