// A greedy client: it walks through the tiles of one zoom and ignores Retry-After.

const ZOOM = 5;
const SIDE = 2 ** ZOOM;
// Browsers open six connections to a server, and the map needs some.
const CONNECTIONS = 2;
const PAUSE_MS = 50;

export class Crawler {
  /** Calls `onAnswer(answer)` for each tile. */
  constructor(client, onAnswer) {
    Object.assign(this, {client, onAnswer, run: null, next: 0});
  }

  get running() {
    return this.run !== null;
  }

  start() {
    this.run = Symbol('run');
    for (let i = 0; i < CONNECTIONS; i++) this.crawl(this.run);
  }

  stop() {
    this.run = null;
  }

  async crawl(run) {
    while (run === this.run) {
      const index = this.next++;
      const tile = {z: ZOOM, x: index % SIDE, y: Math.floor(index / SIDE) % SIDE};
      this.onAnswer(await this.client.tile(tile));
      await new Promise(resume => setTimeout(resume, PAUSE_MS));
    }
  }
}
