import {Client} from './client.js';
import {Crawler} from './crawler.js';
import * as panel from './panel.js';
import {NO_ACCOUNT, readAccount} from './prices.js';
import {Stopwatch} from './stopwatch.js';
import {MeteredTiles} from './tiles.js';

const {byId} = panel;
const DEMO_KEYS = ['demo-pro', 'demo-basic', 'demo-trial'];
const CRAWLER_KEY = 'demo-crawler';
const POLL_MS = 1000;
const SAMPLE_MAX_ZOOM = 8;

/** The map and the panel, under the chosen key. */
class Viewer {
  constructor(settings, map) {
    Object.assign(this, {settings, map, account: NO_ACCOUNT, load: 'alone', outage: null});
    this.stopwatch = new Stopwatch(panel.showScreenTime);
    this.tiles = new MeteredTiles(map, {
      onChange: () => this.showView(),
      onAnswer: answer => answer.refusal || panel.showLastCost(answer.cost),
    });
  }

  /** The prices come first, so that the view's price is known before its tiles are asked for. */
  async useKey(key) {
    const client = new Client(this.settings, key);
    this.client = client;
    await this.refreshAccount();
    if (client !== this.client) return;
    panel.showLastCost(null);
    this.tiles.use(client, zoom => this.account.tilePrice(zoom));
  }

  async refreshAccount() {
    const {client} = this;
    const {published, refusal} = await client.prices();
    if (client !== this.client) return;
    this.account = published ? readAccount(published, this.settings.domain) : NO_ACCOUNT;
    this.outage = refusal && refusal.status === 0 ? refusal : null;
    panel.showBalance(this.account, refusal ? panel.explain(refusal) : this.account.note);
    this.showView();
  }

  async poll() {
    if (!document.hidden) await this.refreshAccount();
    setTimeout(() => this.poll(), POLL_MS);
  }

  /** Times a screen as soon as the crawler has begun, or changed, its work. */
  setLoad(load) {
    if (load === this.load) return;
    this.load = load;
    panel.showLoad(load);
    if (load === 'fair' || load === 'unfair') this.tiles.reload();
    this.showView();
  }

  showView() {
    const {zoom} = this.tiles;
    const tiles = this.tiles.inView();
    panel.showView(tiles, zoom, this.account.tilePrice(zoom), this.tiles.askFirst);
    byId('sample-note').hidden = Boolean(this.settings.extent) || zoom <= SAMPLE_MAX_ZOOM;
    panel.showRefusal(this.outage || tiles.map(tile => tile.refusal).find(Boolean));
    this.stopwatch.observe(tiles, this.load);
  }
}

/** The sample map has no extent. */
function createMap({extent}) {
  const map = L.map('map', {minZoom: 0, maxZoom: 30, fadeAnimation: false});
  if (extent) {
    const [west, south, east, north] = extent;
    return map.fitBounds([[south, west], [north, east]], {maxZoom: 18});
  }
  map.attributionControl.addAttribution('Natural Earth, from world-atlas');
  return map.setView([32, 14], 3);
}

/** The tier of a key; null if the policy does not know the key. */
async function tierOf(settings, key) {
  const {published} = await new Client(settings, key).prices();
  return published ? readAccount(published, settings.domain).tier || key : null;
}

/** Returns the radio button of the first. */
async function offerKeys(viewer) {
  const tiers = await Promise.all(DEMO_KEYS.map(key => tierOf(viewer.settings, key)));
  const offer = (label, key) => panel.addKeyChoice(label, key, () => viewer.useKey(key));
  const radios = DEMO_KEYS.flatMap((key, i) => tiers[i] === null ? [] : [offer(tiers[i], key)]);
  radios.push(offer('No key', ''));

  let ownKey;
  let ownRadio;
  byId('own-key').addEventListener('submit', event => {
    event.preventDefault();
    ownKey = byId('own-key-text').value.trim();
    ownRadio = ownRadio || panel.addKeyChoice('Yours', 'own', () => viewer.useKey(ownKey));
    ownRadio.checked = true;
    viewer.useKey(ownKey);
  });
  return radios[0];
}

function offerCrawler(viewer, tier) {
  panel.setText(byId('crawler-note'), tier === null ?
    `It needs the key ${CRAWLER_KEY}, which this policy does not have.` :
    `It has its own ${tier} key, and asks for all that the server can draw.`);
  const crawler = new Crawler(new Client(viewer.settings, CRAWLER_KEY), {
    onAnswer: ({statuses}) => panel.showCrawl(statuses || []),
    onChange: () => viewer.setLoad(crawler.load),
  });
  const button = byId('crawl');
  button.disabled = tier === null;
  button.addEventListener('click', () => {
    crawler.set({running: !crawler.running});
    panel.setText(button, crawler.running ? 'Stop crawler' : 'Start crawler');
  });

  panel.showFairnessSwitch(Boolean(viewer.settings.unpooled_prefix));
  byId('fair').addEventListener('change', ({target: {checked}}) => {
    viewer.tiles.isFair = checked;
    crawler.set({isFair: checked});
  });
}

async function main() {
  const settings = await (await fetch('page/settings.json')).json();
  const viewer = new Viewer(settings, createMap(settings));
  const followAskFirst = () => {
    viewer.tiles.askFirst = byId('ask-first').checked;
    viewer.tiles.update();
  };
  byId('ask-first').addEventListener('change', followAskFirst);
  byId('load').addEventListener('click', () => viewer.tiles.loadHeld());
  followAskFirst();

  const [firstKey, crawlerTier] =
      await Promise.all([offerKeys(viewer), tierOf(settings, CRAWLER_KEY)]);
  firstKey.checked = true;
  await viewer.useKey(firstKey.value);
  offerCrawler(viewer, crawlerTier);
  byId('reload').addEventListener('click', () => viewer.tiles.reload());
  setInterval(() => viewer.tiles.retryDue(), POLL_MS);
  viewer.poll();
}

main();
