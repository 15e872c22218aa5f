// Writes to the page. Whatever came from the server is set as text, never as markup.

const TRACE_LENGTH = 78;
const LOW_SHARE = 0.15;
const ARROW_PAUSE_MS = 700;
const TITLES = {
  rate_limited: 'Too fast',
  quota_exhausted: 'Quota used up',
  overloaded: 'The server is busy',
  unauthenticated: 'A valid key is needed',
  too_expensive: 'Too expensive',
};

export const byId = id => document.getElementById(id);
const copyOf = id => byId(id).content.firstElementChild.cloneNode(true);
const NUMBERS = new Intl.NumberFormat('en', {maximumFractionDigits: 2});
const number = value => value === null ? '–' : NUMBERS.format(value);
const localTime = date => date.toLocaleString('en', {dateStyle: 'medium', timeStyle: 'short'});
const crawled = {served: 0, refused: 0};
let pendingChoice;

/** Leaves equal text alone, or screen readers would announce it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Returns the choice's radio button. A key that the arrow keys only pass over is not used. */
export function addKeyChoice(label, value, onChosen) {
  const choice = copyOf('key-template');
  const radio = choice.querySelector('input');
  radio.value = value;
  radio.addEventListener('change', () => {
    clearTimeout(pendingChoice);
    const pause = radio.matches(':focus-visible') ? ARROW_PAUSE_MS : 0;
    pendingChoice = setTimeout(() => radio.checked && onChosen(), pause);
  });
  setText(choice.querySelector('span'), label);
  byId('keys').append(choice);
  return radio;
}

function describeLimit(limit) {
  if (limit.kind === 'bucket') {
    return {name: 'Bucket', note: `Refills ${number(limit.perSecond)} a second`};
  }
  return {name: `Quota for the ${limit.unit}`, note: `Resets ${localTime(limit.resetsAt)}`};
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
            `${number(limit.remaining)} of ${number(limit.size)} left`);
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

/** The server's reason is written for programmers, so the usual ones are put in other words. */
export function explain({error, detail, resetsAt}) {
  if (error === 'quota_exhausted' && resetsAt) {
    return `The tiles will load when it resets, on ${localTime(resetsAt)}.`;
  }
  if (error === 'rate_limited') return 'The tiles will load as the bucket refills.';
  return detail.replace(/`/g, '');
}

/** Hides it if there is none. */
export function showRefusal(refusal) {
  byId('refusal').hidden = !refusal;
  if (!refusal) return;
  const title = `${TITLES[refusal.error] || 'Not served'} (${refusal.status})`;
  setText(byId('refusal-title'), refusal.status ? title : 'Offline');
  setText(byId('refusal-detail'), explain(refusal));
}

/** Adds the status of each tile of a batch. */
export function showCrawl(statuses) {
  const trace = byId('crawler-trace');
  for (const status of statuses) {
    crawled[status === 200 ? 'served' : 'refused']++;
    trace.appendChild(document.createElement('i')).classList.toggle('refused', status !== 200);
    if (trace.children.length > TRACE_LENGTH) trace.firstElementChild.remove();
  }
  setText(byId('crawler-served'), number(crawled.served));
  setText(byId('crawler-refused'), number(crawled.refused));
}

/** Without the switch there is one figure for the crawler, under whatever the policy says. */
export function showFairnessSwitch(isOffered) {
  byId('fair').parentElement.hidden = !isOffered;
  byId('time-unfair').parentElement.hidden = !isOffered;
  if (!isOffered) setText(byId('time-fair').previousElementSibling, 'With the crawler');
}

/** Marks the figure that the next screen will replace. */
export function showLoad(load) {
  for (const figure of byId('times').querySelectorAll('dd')) {
    figure.parentElement.classList.toggle('current', figure.id === `time-${load}`);
  }
}

export function showScreenTime(load, milliseconds) {
  setText(byId(`time-${load}`), `${number(Math.round(milliseconds))} ms`);
}
