import {Client} from './client.js';
import {Crawler} from './crawler.js';
import * as panel from './panel.js';
import {NO_ACCOUNT, readAccount} from './prices.js';
import {MeteredTiles} from './tiles.js';

const {byId} = panel;
const DEMO_KEYS = ['demo-pro', 'demo-basic', 'demo-trial'];
const CRAWLER_KEY = 'demo-crawler';
const POLL_MS = 1000;

/** The map and the panel, under the chosen key. */
class Viewer {
  constructor(settings, map) {
    Object.assign(this, {settings, map, account: NO_ACCOUNT});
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
    panel.showBalance(this.account, refusal ? refusal.detail : this.account.note);
    this.showView();
  }

  async poll() {
    if (!document.hidden) await this.refreshAccount();
    setTimeout(() => this.poll(), POLL_MS);
  }

  showView() {
    const zoom = this.map.getZoom();
    const tiles = this.tiles.inView();
    panel.showView(tiles, zoom, this.account.tilePrice(zoom), this.tiles.askFirst);
    panel.showRefusal(tiles.map(tile => tile.refusal).find(Boolean));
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

async function offerCrawler(settings) {
  const tier = await tierOf(settings, CRAWLER_KEY);
  panel.setText(byId('crawler-note'), tier === null ?
    `It needs the key ${CRAWLER_KEY}, which this policy does not have.` :
    `It has its own ${tier} key and ignores refusals. Your map keeps loading.`);
  const counts = {served: 0, refused: 0};
  const crawler = new Crawler(new Client(settings, CRAWLER_KEY), ({refusal}) => {
    counts[refusal ? 'refused' : 'served']++;
    panel.showCrawl(counts, refusal);
  });
  const button = byId('crawl');
  button.disabled = tier === null;
  button.addEventListener('click', () => {
    if (crawler.running) {
      crawler.stop();
    } else {
      crawler.start();
    }
    panel.setText(button, crawler.running ? 'Stop crawler' : 'Start crawler');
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

  const [firstKey] = await Promise.all([offerKeys(viewer), offerCrawler(settings)]);
  firstKey.checked = true;
  await viewer.useKey(firstKey.value);
  viewer.poll();
}

main();
