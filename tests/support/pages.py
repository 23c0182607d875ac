"""Driving the pages, and finding out what the browser plays and draws."""

from tests.support import sounds

# Notes each clip as it is scheduled: when, which part of it, and where its loudest sample lies.
EAR = """
window.heard = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  start.call(this, when, offset, duration);
  const audibleAt = performance.now() + (when - this.context.currentTime) * 1000;
  const samples = this.buffer.getChannelData(0).map(Math.abs);
  const peak = samples.reduce((a, b) => Math.max(a, b));
  const peakAt = samples.indexOf(peak) / this.buffer.sampleRate - offset;
  heard.push({ when, duration, audibleAt, peak, peakAt });
};
"""

UNTIL = """async () => {
  for (const deadline = performance.now() + 120000; performance.now() < deadline; ) {
    const value = %s;
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error("Timed out");
}"""


def until(page, expression):
    """The first true value of a JavaScript expression. The CSP forbids `wait_for_function`."""
    return page.evaluate(UNTIL % expression)


def heard(page, clips=1):
    """What has been played since `EAR` was installed, once there are so many clips."""
    return until(page, f"heard.length >= {clips} && heard")


def visit(page, url):
    """Opens a page and waits until it is drawn."""
    page.goto(url)
    page.locator("main[class]:not([aria-busy])").wait_for()


def mp3_frames(path, samples, rate):
    """VBR frames with no header, so that they can be joined into hours of sound."""
    options = {"write_xing": "0", "id3v2_version": "0"}
    return sounds.write(path, samples, rate, options=options, vbr=True).read_bytes()
