// A slider, switch or menu that sets a number on the server. It shows what the server has, except
// while it is being moved or its change is on the way.

export class Knob {
  /**
   * @param {HTMLInputElement|HTMLSelectElement} input
   * @param {(value: number) => Promise<boolean>} send It calls `show`, and says whether it worked.
   * @param {(value: number, held: boolean) => void} label It is told the value that is shown.
   */
  constructor(input, send, label) {
    this.input = input;
    this.send = send;
    this.label = label;
    this.actual = 0;
    this.moving = false;
    this.sending = false;
    input.addEventListener('input', () => {
      this.moving = true;
      this.render();
    });
    input.addEventListener('change', () => this.commit());
    // A drag that ends where it began brings no change event. One that does comes after this.
    for (const type of ['pointerup', 'pointercancel', 'blur']) {
      input.addEventListener(type, () => setTimeout(() => {
                                     this.moving = false;
                                     this.render();
                                   }));
    }
  }

  /** @param {number} value The server's. */
  show(value) {
    this.actual = value;
    this.render();
  }

  /**
   * Acts as if the user had moved it.
   * @param {number} value
   */
  set(value) {
    this.write(value);
    this.commit();
  }

  /**
   * @private
   * @return {number}
   */
  read() {
    const {input} = this;
    return Number(input.type === 'checkbox' && 'checked' in input ? input.checked : input.value);
  }

  /**
   * @private
   * @param {number} value
   */
  write(value) {
    if (value === this.read()) return;
    const isSwitch = this.input.type === 'checkbox';
    Object.assign(this.input, isSwitch ? {checked: value > 0} : {value: String(value)});
  }

  /** @private */
  render() {
    const held = this.moving || this.sending;
    if (!held) this.write(this.actual);
    this.label(held ? this.read() : this.actual, held);
  }

  /**
   * Changes go one at a time, or the last might not be the last to arrive.
   * @private
   */
  async commit() {
    this.moving = false;
    if (this.sending) return;
    this.sending = true;
    this.render();
    for (let sent = null; sent !== this.read() && !this.moving;) {
      sent = this.read();
      if (!await this.send(sent)) break;
    }
    this.sending = false;
    this.render();
  }
}
