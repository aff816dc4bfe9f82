// n8n's external hooks. They report through the log, as polling the API would slow n8n down.
const { startGauge } = require('./gauge');
const { startProfile } = require('./profile');

function report(event) {
	process.stdout.write(`\nbench ${JSON.stringify(event)}\n`);
}

function liveMb() {
	// The second collection ends the sweeping of buffers that the first began.
	globalThis.gc();
	globalThis.gc();
	const { heapUsed, external } = process.memoryUsage();
	return (heapUsed + external) / 2 ** 20;
}

let liveMbAtStart;
let readGauge;
let saveProfile;
// One signal starts the gauge, and the next reads it.
process.on('SIGUSR2', () => {
	if (readGauge) {
		const usage = readGauge();
		saveProfile?.();
		report({ usage: { ...usage, keptMb: liveMb() - liveMbAtStart } });
		readGauge = undefined;
	} else {
		liveMbAtStart = liveMb();
		const folder = process.env.BENCH_PROFILE_FOLDER;
		if (folder) saveProfile = startProfile(folder);
		readGauge = startGauge();
		report({ usage: {} });
	}
});

function postExecute(run, workflow) {
	const { runData, lastNodeExecuted, error } = run.data.resultData;
	const lastRun = runData[lastNodeExecuted]?.at(-1);
	report({
		workflowId: workflow.id,
		manual: run.mode === 'manual',
		startedAt: new Date(run.startedAt).getTime(),
		storedAt: Date.now(),
		lastNodeMs: lastRun?.executionTime,
		allNodesMs: Object.values(runData)
			.flat()
			.reduce((sum, { executionTime }) => sum + executionTime, 0),
		items: lastRun?.data?.main[0]?.length ?? 0,
		error: error && `${error.message} ${error.description ?? ''}`,
	});
}

// The built-in trigger reads a backlog only when it has a last UID to go on from.
function create(workflow) {
	workflow.staticData = { 'node:emailReadImap': { lastMessageUid: 1 } };
}

module.exports = { workflow: { create: [create], postExecute: [postExecute] } };
