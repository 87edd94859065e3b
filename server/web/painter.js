// Draws JPEGs on a canvas, as fast as the device can.

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} onResize It is called when a picture has another size than the last.
   */
  constructor(canvas, onResize) {
    this.canvas = canvas;
    this.onResize = onResize;
    this.context = canvas.getContext('bitmaprenderer');
    /** @type {?(ArrayBuffer|Blob)} */
    this.newest = null;
    this.decoding = false;
    /** The width over the height of the picture that is shown, or 0. */
    this.shape = 0;
  }

  /**
   * Frames that come during a decode replace each other, so a slow device skips and never lags.
   * @param {ArrayBuffer|Blob} jpeg
   */
  async paint(jpeg) {
    this.newest = jpeg;
    if (this.decoding) return;
    this.decoding = true;
    while (this.newest) {
      const blob = new Blob([this.newest]);
      this.newest = null;
      const bitmap = await createImageBitmap(blob).catch(() => null);
      if (!bitmap) continue;
      this.draw(bitmap);
      await new Promise(requestAnimationFrame);  // To decode faster than the screen shows is waste.
    }
    this.decoding = false;
  }

  /**
   * @private
   * @param {ImageBitmap} bitmap
   */
  draw(bitmap) {
    const {canvas} = this;
    const {width, height} = bitmap;
    const resized = !this.shape || canvas.width !== width || canvas.height !== height;
    if (resized) Object.assign(canvas, {width, height});
    if (this.context) this.context.transferFromImageBitmap(bitmap);
    bitmap.close();
    this.shape = width / height;
    if (resized) this.onResize();
  }
}
