// A greedy client: it keeps many requests open for each of the server's threads, and ignores
// Retry-After.

// While one batch ends, the other keeps the server busy.
const BATCHES = 2;
const PAUSE_MS = 50;
const PAUSE_WITHOUT_ANSWER_MS = 1000;

export class Crawler {
  /** Calls `onAnswer(answer)` for each batch, and `onChange()` when `load` may have changed. */
  constructor(client, {onAnswer, onChange}) {
    Object.assign(this, {client, onAnswer, onChange, running: false, isFair: true});
    this.batches = new Array(BATCHES).fill('alone');
  }

  /** What the map competes with: `alone`, `fair` or `unfair`, or null while that is changing. */
  get load() {
    return this.batches.every(batch => batch === this.wanted) ? this.wanted : null;
  }

  get wanted() {
    if (!this.running) return 'alone';
    return this.isFair ? 'fair' : 'unfair';
  }

  /** Takes `running` or `isFair`. A batch that is under way ends as it began. */
  set(changes) {
    Object.assign(this, changes);
    this.batches.forEach((batch, index) => batch === 'alone' && this.crawl(index));
    this.onChange();
  }

  async crawl(index) {
    while (this.running) {
      const answer = this.client.crawl(this.isFair);
      this.batches[index] = this.wanted;
      this.onChange();
      const {statuses, refusal} = await answer;
      this.onAnswer({statuses, refusal});
      await new Promise(resume => setTimeout(resume, refusal ? PAUSE_WITHOUT_ANSWER_MS : PAUSE_MS));
    }
    this.batches[index] = 'alone';
    this.onChange();
  }
}
