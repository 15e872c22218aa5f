// Writes to the page. Whatever came from the server is set as text, never as markup.

const TRACE_LENGTH = 78;
const LOW_SHARE = 0.15;

export const byId = id => document.getElementById(id);
const copyOf = id => byId(id).content.firstElementChild.cloneNode(true);
const NUMBERS = new Intl.NumberFormat('en', {maximumFractionDigits: 2});
const number = value => value === null ? '–' : NUMBERS.format(value);

/** Leaves equal text alone, or screen readers would announce it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Returns the choice's radio button. */
export function addKeyChoice(label, value, onChosen) {
  const choice = copyOf('key-template');
  const radio = choice.querySelector('input');
  radio.value = value;
  radio.addEventListener('change', onChosen);
  setText(choice.querySelector('span'), label);
  byId('keys').append(choice);
  return radio;
}

function describeLimit(limit) {
  if (limit.kind === 'bucket') {
    return {name: 'Bucket', note: `Refills ${number(limit.perSecond)} a second`};
  }
  const reset = limit.resetsAt.toLocaleString('en', {dateStyle: 'medium', timeStyle: 'short'});
  return {name: `Quota for the ${limit.unit}`, note: `Resets ${reset}`};
}

export function showBalance({tier, limits}, note) {
  setText(byId('tier'), tier);
  setText(byId('balance-note'), note);
  const gauges = byId('gauges');
  while (gauges.children.length > limits.length) gauges.lastElementChild.remove();
  limits.forEach((limit, index) => {
    const gauge = gauges.children[index] || gauges.appendChild(copyOf('gauge-template'));
    const {name, note: detail} = describeLimit(limit);
    const share = limit.size > 0 ? limit.remaining / limit.size : 0;
    gauge.dataset.kind = limit.kind;
    gauge.classList.toggle('low', share < LOW_SHARE);
    setText(gauge.querySelector('.gauge-name'), name);
    setText(gauge.querySelector('.gauge-value'),
            `${number(limit.remaining)} of ${number(limit.size)}`);
    setText(gauge.querySelector('.note'), detail);
    const meter = gauge.querySelector('[role=meter]');
    meter.setAttribute('aria-label', `${name}, units left`);
    meter.setAttribute('aria-valuemax', limit.size);
    meter.setAttribute('aria-valuenow', limit.remaining);
    meter.firstElementChild.style.width = `${100 * share}%`;
  });
}

/** `price` is that of one of the tiles, or null if it is not known. */
export function showView(tiles, zoom, price, askFirst) {
  const priceOf = count => price === null ? null : count * price;
  const isCharged = tiles.every(tile => tile.cost !== null);
  setText(byId('view-price'), number(priceOf(tiles.length)));
  setText(byId('view-charged'),
          number(isCharged ? tiles.reduce((sum, tile) => sum + tile.cost, 0) : null));
  const count = `${tiles.length} ${tiles.length === 1 ? 'tile' : 'tiles'} at zoom ${zoom}`;
  setText(byId('view-note'),
          price === null ? count : `${count}, published at ${number(price)} each`);

  const held = tiles.filter(tile => tile.state === 'held').length;
  byId('load').hidden = !askFirst;
  byId('load').disabled = held === 0;
  setText(byId('load'), held > 0 && price !== null ? `Load for ${number(priceOf(held))}` : 'Load');
}

export function showLastCost(cost) {
  setText(byId('last-cost'), number(cost));
}

/** Hides it if there is none. */
export function showRefusal(refusal) {
  byId('refusal').hidden = !refusal;
  if (!refusal) return;
  setText(byId('refusal-title'), `${refusal.status || 'Offline'} ${refusal.error || ''}`);
  setText(byId('refusal-detail'), refusal.detail);
}

export function showCrawl(counts, refusal) {
  setText(byId('crawler-served'), number(counts.served));
  setText(byId('crawler-refused'), number(counts.refused));
  const trace = byId('crawler-trace');
  trace.appendChild(document.createElement('i')).classList.toggle('refused', Boolean(refusal));
  if (trace.children.length > TRACE_LENGTH) trace.firstElementChild.remove();
}
