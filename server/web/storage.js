// What the browser keeps for this page. If storage is blocked, values last as long as the page.

/** @template T */
export class Stored {
  /**
   * @param {'sessionStorage'|'localStorage'} area
   * @param {string} name
   * @param {T} usual
   */
  constructor(area, name, usual) {
    this.area = area;
    // Several servers may share an origin behind a proxy.
    this.key = `mjpegd ${name} ${new URL('.', location.href).pathname}`;
    this.value = usual;
    this.load();
  }

  load() {
    try {
      const kept = JSON.parse(window[this.area].getItem(this.key) || '');
      if (kept !== null && typeof kept === typeof this.value) this.value = kept;
    } catch (error) {
      // Nothing is kept, or it can't be read.
    }
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    try {
      window[this.area].setItem(this.key, JSON.stringify(value));
    } catch (error) {
      // Storage is blocked or full.
    }
  }
}

export const token = new Stored('sessionStorage', 'token', '');
export const dense = new Stored('localStorage', 'dense', false);
export const adapt = new Stored('localStorage', 'adapt', true);
