import type { Lab } from './Lab';
import { FIGURES, type Measurement, type Row } from './row';

export interface Settings {
	runs: number;
	scale: number;
	/** Slow peers do all the work too. */
	whole: boolean;
}

export interface ContenderResult {
	name: string;
	/** The name, and the size of the sample where the time is scaled. */
	label: string;
	peer: boolean;
	median: Measurement;
	seconds: number[];
}

export interface RowResult {
	row: Row;
	title: string;
	contenders: ContenderResult[];
}

function median(values: number[]) {
	const sorted = values.toSorted((a, b) => a - b);
	return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function medianOfEachFigure(runs: Measurement[]) {
	const figures = (Object.keys(FIGURES) as Array<keyof Measurement>).filter(
		(key) => key in runs[0],
	);
	const entries = figures.map((key) => [key, median(runs.map((run) => run[key]!))]);
	return Object.fromEntries(entries) as Measurement;
}

/** The contenders take turns, so that a slow spell of the machine falls on all of them. */
export async function measureRow(lab: Lab, row: Row, settings: Settings): Promise<RowResult> {
	const size = Math.ceil(row.size * settings.scale);
	const entries = row.contenders.map((contender) => {
		const work = size * (contender.times ?? 1);
		const sample = settings.whole ? work : Math.ceil(work * (contender.share ?? 1));
		return { contender, work, sample, runs: [] as Measurement[] };
	});

	for (let run = 0; run < settings.runs; run++) {
		for (const { contender, work, sample, runs } of entries) {
			if (row.freshProcess) await (await lab.host()).n8n.restart();
			const measurement = await contender.measure(lab, sample).catch((cause) => {
				throw new Error(`${row.name}, ${contender.name}: ${cause.message}`, { cause });
			});
			runs.push({ ...measurement, seconds: (measurement.seconds * work) / sample });
		}
	}

	return {
		row,
		title: row.title.replace('#', size.toLocaleString('en')),
		contenders: entries.map(({ contender: { name, peer = false }, work, sample, runs }) => ({
			name,
			label: sample < work ? `${name} (scaled from ${sample})` : name,
			peer,
			median: medianOfEachFigure(runs),
			seconds: runs.map(({ seconds }) => seconds),
		})),
	};
}
