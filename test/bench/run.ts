import { writeFile } from 'node:fs/promises';
import { arch, cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';

import { installN8n } from '../support/n8n/installN8n';
import prepareRun from '../support/n8n/prepareRun';
import { Lab } from './Lab';
import { measureRow, type RowResult } from './measureRow';
import { chart } from './report/chart';
import { formatResult, verdicts } from './report/table';
import type { Contender, Row } from './row';
import { attachmentTextRows } from './rows/attachmentText';
import { largeRows } from './rows/large';
import { oneAtATimeRows } from './rows/oneAtATime';
import { receiveRows } from './rows/receive';
import { reportRows } from './rows/report';
import { sendRows } from './rows/send';
import { standaloneRows } from './rows/standalone';
import { wideActionRows } from './rows/wideActions';
import { wideReceiveRows } from './rows/wideReceive';
import { wideSendRows } from './rows/wideSend';
import { wideTriggerRows } from './rows/wideTrigger';

const TARGET_ROWS = [
	...receiveRows,
	...sendRows,
	...reportRows,
	...attachmentTextRows,
	...oneAtATimeRows,
	...largeRows,
	...standaloneRows,
];
const ALL_ROWS = [
	...TARGET_ROWS,
	...wideReceiveRows,
	...wideTriggerRows,
	...wideActionRows,
	...wideSendRows,
];

const USAGE = `npm run bench -- [options] [rows]

Needs Dovecot; the transport rows mpop and mbsync; wide-queue Redis and PostgreSQL.
A row is picked by the start of its name. Without names, all but the wide rows run.

  --runs N      Measurements for each median (3)
  --seed TEXT   What the mail is generated from (1)
  --scale X     Multiplies each row's size (1)
  --whole       Slow peers do all the work, in place of a sample that is scaled up
  --only REGEX  Only contenders whose name matches, and no targets
  --profile DIR Writes a CPU profile of the main thread for each measurement
  --chart FILE  Writes an SVG chart of the rows that ran

${ALL_ROWS.map(({ name, title, size }) => `  ${name.padEnd(22)}${title.replace('#', `${size}`)}`).join('\n')}`;

function positive(name: string, text: string) {
	if (!(Number(text) > 0)) throw new Error(`--${name} needs a number above 0, not "${text}"`);
	return Number(text);
}

function pickRows(names: string[]) {
	const unknown = names.find((name) => !ALL_ROWS.some((row) => row.name.startsWith(name)));
	if (unknown) throw new Error(`No row's name starts with "${unknown}". --help lists them.`);
	if (names.length === 0) return TARGET_ROWS;
	return ALL_ROWS.filter((row) => names.some((name) => row.name.startsWith(name)));
}

function withContenders(rows: Row[], text?: string): Row[] {
	if (text === undefined) return rows;
	const isWanted = ({ name }: Contender) => new RegExp(text, 'i').test(name);
	return rows
		.map((row) => ({ ...row, contenders: row.contenders.filter(isWanted), targets: [] }))
		.filter((row) => row.contenders.length > 0);
}

async function main() {
	const { values, positionals } = parseArgs({
		allowPositionals: true,
		options: {
			runs: { type: 'string', default: '3' },
			seed: { type: 'string', default: '1' },
			scale: { type: 'string', default: '1' },
			whole: { type: 'boolean', default: false },
			only: { type: 'string' },
			profile: { type: 'string' },
			chart: { type: 'string' },
			help: { type: 'boolean' },
		},
	});
	if (values.help) return console.log(USAGE);
	const rows = withContenders(pickRows(positionals), values.only);
	const runs = positive('runs', values.runs);
	const scale = positive('scale', values.scale);

	await prepareRun();
	const lab = await Lab.start(values.seed, values.profile);
	const machine = `${cpus().length} cores (${arch()}), ${Math.round(totalmem() / 2 ** 30)} GB`;
	const { version } = await installN8n();
	console.log(`n8n ${version}; ${machine}; seed ${values.seed}, scale ${scale}, runs ${runs}\n`);

	const results: RowResult[] = [];
	for (const row of rows) {
		const result = await measureRow(lab, row, { runs, scale, whole: values.whole });
		console.log(formatResult(result));
		results.push(result);
	}
	const all = results.flatMap(verdicts);
	const met = all.filter((verdict) => verdict.met);
	if (all.length > 0) console.log(`${met.length} of ${all.length} targets met`);
	if (values.chart) await writeFile(values.chart, chart(results));
}

// The servers and their folders go when this process does.
main().then(
	() => process.exit(0),
	(error) => {
		console.error(error.message);
		process.exit(1);
	},
);
