// A tile layer that prices its tiles before it asks for them, and shows which were refused.

const TILE_SIZE = 256;

/** A tile's state is `held`, `loading`, `served` or `refused`. */
export class MeteredTiles {
  /** Calls `onChange()` when the view or a tile changes, and `onAnswer(answer)` for each answer. */
  constructor(map, {onChange, onAnswer}) {
    Object.assign(this, {map, onChange, onAnswer, tiles: new Map(), askFirst: false,
                         isFair: true});
    const Layer = L.GridLayer.extend({createTile: (coords, done) => this.create(coords, done)});
    // Only where the map comes to rest: tiles that fly by would be paid for too.
    this.layer = new Layer({maxZoom: 30, noWrap: true, bounds: [[-85, -180], [85, 180]],
                            updateWhenIdle: true, updateWhenZooming: false});
    this.layer.on('tileunload', ({tile}) => this.forget(tile));
    map.on('moveend', () => setTimeout(() => this.update()));
  }

  /** Starts afresh with another key. `priceOf(zoom)` may give null. */
  use(client, priceOf) {
    Object.assign(this, {client, priceOf});
    this.reload();
  }

  reload() {
    this.layer.remove().addTo(this.map);
    this.update();
  }

  /** The zoom of the tiles. That of the map has a fraction during a pinch. */
  get zoom() {
    return Math.round(this.map.getZoom());
  }

  inView() {
    const {min, max} = this.map.getPixelBounds();
    const size = TILE_SIZE * this.map.getZoomScale(this.map.getZoom(), this.zoom);
    const shows = (index, from, to) => index * size < to && (index + 1) * size > from;
    return [...this.tiles.values()].filter(({coords: {z, x, y}}) =>
      z === this.zoom && shows(x, min.x, max.x) && shows(y, min.y, max.y));
  }

  update() {
    for (const tile of this.inView()) this.show(tile);
    this.onChange();
    if (!this.askFirst) this.loadHeld();
  }

  /** Call it every second or so. A timer would stand still while the computer sleeps. */
  retryDue() {
    const due = [...this.tiles.values()].filter(
      tile => tile.state === 'refused' && tile.retryAt <= Date.now());
    for (const tile of due) tile.state = 'held';
    if (due.length > 0) this.update();
  }

  loadHeld() {
    for (const tile of this.inView()) {
      if (tile.state === 'held') this.load(tile);
    }
    this.onChange();
  }

  /** Leaflet keeps the last zoom's tiles in place until `reveal` is called. */
  create(coords, reveal) {
    const element = L.DomUtil.create('div', 'tile');
    element.setAttribute('aria-hidden', 'true');
    const label = L.DomUtil.create('span', '', element);
    this.tiles.set(element, {coords, element, label, reveal, state: 'held', cost: 0});
    return element;
  }

  /** A tile that still waits is not billed once the browser has hung up. */
  forget(element) {
    const {state, request} = this.tiles.get(element);
    if (state === 'loading') request.abort();
    this.tiles.delete(element);
  }

  async load(tile) {
    const {client} = this;
    const request = new AbortController();
    Object.assign(tile, {state: 'loading', request, askedAt: performance.now()});
    const answer = await client.tile(tile.coords, this.isFair, request);
    if (client === this.client) this.onAnswer(answer);
    if (this.tiles.has(tile.element)) this.receive(tile, answer);
  }

  receive(tile, answer) {
    tile.refusal = answer.refusal;
    if (answer.refusal) {
      tile.state = 'refused';
      tile.retryAt = Date.now() + 1000 * (answer.refusal.retryAfter || Infinity);
    } else {
      Object.assign(tile, {state: 'served', cost: answer.cost});
      const image = new Image();
      image.alt = '';
      image.onload = () => URL.revokeObjectURL(image.src);
      image.src = URL.createObjectURL(answer.image);
      tile.element.prepend(image);
    }
    this.show(tile);
    this.onChange();
  }

  show(tile) {
    const {element, label, coords, state, cost, refusal, reveal} = tile;
    element.dataset.state = refusal ? 'refused' : state;
    if (refusal) {
      label.textContent = refusal.status || 'no answer';
    } else {
      label.textContent = state === 'served' ? cost : this.priceOf(coords.z);
    }
    if (reveal && (this.askFirst || refusal || state === 'served')) {
      tile.reveal = null;
      reveal(null, element);
    }
  }
}
