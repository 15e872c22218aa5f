import { SimpleGrid, Table, useComputedColorScheme, VisuallyHidden } from "@mantine/core";
import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from "chart.js";
import { useEffect, useMemo, useRef } from "react";
import { type Query, useApi, withQuery } from "../api";
import type { HistoryRow } from "../types";
import { amount, counted } from "../words";
import { Empty, Loaded, Section } from "./layout";

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

type Column = "day" | "layer" | "key";
type Bar = { label: string; units: number; requests: number };

const DAY = 86_400_000;
const MOST_BARS = 10;

/** At least a week, with a bar for each day, used or not. */
function dailyBars(rows: HistoryRow[]): Bar[] {
  const byDay = new Map(
    rows.filter((row) => row.day).map((row) => [Date.parse(row.day ?? ""), row]),
  );
  const last = Math.max(...byDay.keys());
  const bars = [];
  for (let day = Math.min(...byDay.keys(), last - 6 * DAY); day <= last; day += DAY) {
    const label = new Date(day).toLocaleDateString("en-GB", {
      day: "numeric",
      month: "short",
      timeZone: "UTC",
    });
    bars.push({ units: 0, requests: 0, ...byDay.get(day), label });
  }
  return bars;
}

function largestBars(rows: HistoryRow[], column: Column): Bar[] {
  const bars = rows
    .map((row) => ({ ...row, label: row[column] || `No named ${column}` }))
    .sort((a, b) => b.units - a.units);
  const rest = bars.splice(MOST_BARS);
  const sum = (what: "units" | "requests") => rest.reduce((total, bar) => total + bar[what], 0);
  if (rest.length > 0)
    bars.push({ label: `${rest.length} more`, units: sum("units"), requests: sum("requests") });
  return bars;
}

function Bars({ rows, column }: { rows: HistoryRow[]; column: Column }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const isDark = useComputedColorScheme() === "dark";
  const bars = useMemo(
    () => (column === "day" ? dailyBars(rows) : largestBars(rows, column)),
    [rows, column],
  );
  useEffect(() => {
    if (!canvas.current) return;
    const ticks = { color: isDark ? "#b0b0b0" : "#565e66" };
    const labels = { ticks, grid: { display: false } };
    const values = {
      ticks: { ...ticks, precision: 0, maxTicksLimit: 6 },
      grid: { color: isDark ? "#3b3b3b" : "#e9ecef" },
    };
    const chart = new Chart(canvas.current, {
      type: "bar",
      data: {
        labels: bars.map((bar) => bar.label),
        datasets: [
          {
            label: "Units",
            data: bars.map((bar) => bar.units),
            backgroundColor: isDark ? "#748ffc" : "#3b5bdb",
            borderRadius: 3,
            maxBarThickness: 32,
          },
        ],
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        indexAxis: column === "day" ? "x" : "y",
        scales: column === "day" ? { x: labels, y: values } : { x: values, y: labels },
        plugins: {
          tooltip: {
            callbacks: {
              afterLabel: (item) => counted(bars[item.dataIndex]?.requests ?? 0, "request"),
            },
          },
        },
      },
    });
    return () => chart.destroy();
  }, [bars, column, isDark]);
  if (bars.length === 0) return <Empty>Nothing was used in this period.</Empty>;
  return (
    <div style={{ position: "relative", height: column === "day" ? 220 : 60 + 32 * bars.length }}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={`A bar chart of units by ${column}. A table follows.`}
      />
      <VisuallyHidden component="div">
        <Table
          data={{
            head: [column, "units"],
            body: bars.map((bar) => [bar.label, amount(bar.units)]),
          }}
        />
      </VisuallyHidden>
    </div>
  );
}

function HistoryChart({ target, query, column }: { target: string; query: Query; column: Column }) {
  const answer = useApi<{ items: HistoryRow[] }>(withQuery(target, { ...query, by: column }));
  return (
    <Section title={`Units by ${column}`}>
      <Loaded answer={answer}>{({ items }) => <Bars rows={items} column={column} />}</Loaded>
    </Section>
  );
}

/** Charts by day, layer and key. `absent` is what to say if the store keeps no history. */
export function History({ absent, ...source }: { target: string; query: Query; absent: string }) {
  const { error } = useApi(withQuery(source.target, { ...source.query, by: "day" }));
  if (error?.status === 422 || error?.status === 503) {
    return (
      <Section title="Usage over time">
        <Empty>{absent}</Empty>
      </Section>
    );
  }
  return (
    <>
      <HistoryChart {...source} column="day" />
      <SimpleGrid cols={{ base: 1, sm: 2 }} style={{ alignItems: "start" }}>
        <HistoryChart {...source} column="layer" />
        <HistoryChart {...source} column="key" />
      </SimpleGrid>
    </>
  );
}
