// Times how long the map takes to fill a screen.

export class Stopwatch {
  /** Calls `onTime(load, milliseconds)` for each screen that was loaded whole under one load. */
  constructor(onTime) {
    Object.assign(this, {onTime, screen: null});
  }

  /** Call it at each change, with the tiles in view and the crawler's `load`. */
  observe(tiles, load) {
    const areAll = state => tiles.length > 0 && tiles.every(tile => tile.state === state);
    const {screen} = this;
    const isSame = screen && screen.load === load && screen.tiles.length === tiles.length &&
        tiles.every(tile => screen.tiles.includes(tile) && !tile.refusal);
    if (!isSame) {
      const begins = load !== null && areAll('loading') && tiles.every(tile => !tile.refusal);
      const start = Math.min(...tiles.map(tile => tile.askedAt));
      this.screen = begins ? {tiles, load, start} : null;
    } else if (areAll('served')) {
      this.screen = null;
      this.onTime(load, performance.now() - screen.start);
    }
  }
}
