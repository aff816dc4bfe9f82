import type { NodeSpec } from '../../support/n8n';
import type { Lab } from '../Lab';
import { builtInSender, merge, ourSender, sending } from '../measure/sending';
import { atMost, type Contender, type Row, timesAsFast, within } from '../row';
import { Random } from '../workloads/Random';

const GROUP_SIZE = 50;
const REPORT = {
	operation: 'sendReport',
	from: 'billing@example.com',
	to: 'team@example.com',
	subject: 'Open invoices: {count}',
	message: 'These invoices are open:',
	options: { totals: 'amount' },
};

function invoices(count: number, seed: string) {
	const random = new Random(`invoices ${seed}`);
	return Array.from({ length: count }, (_, index) => ({
		json: {
			invoice: `INV-${index}`,
			customer: `${random.pick(['Müller & Söhne', 'Pipe | Co', 'Lakeside Bakery'])} ${random.between(0, 1000)}`,
			due: `2026-03-${random.between(10, 29)}`,
			amount: random.between(1, 1e6) / 100,
			manager: `manager-${index % (count / GROUP_SIZE)}@example.com`,
		},
	}));
}

/** Times all the nodes, as n8n's own way takes several. */
async function timeNodes(lab: Lab, nodes: NodeSpec[], rows: number, emails: number) {
	const host = await lab.host();
	const workflow = await host.n8n.createWorkflow(nodes);
	const { executions, usage } = await sending(lab, emails, () =>
		host.observe(workflow, emails, () => workflow.start(invoices(rows, lab.seed))),
	);
	return { seconds: executions[0].allNodesMs / 1000, ...usage };
}

const oneReport: Contender['measure'] = async (lab, size) =>
	timeNodes(lab, [await ourSender(0, REPORT)(lab)], size, 1);

function groups(roundTripMs: number): Row {
	const sender = ourSender(roundTripMs, { ...REPORT, to: '={{ $json.manager }}' });
	const measure: Contender['measure'] = async (lab, size) =>
		timeNodes(lab, [await sender(lab)], size * GROUP_SIZE, size);
	return {
		name: `report-groups-${roundTripMs}ms`,
		title: `Send # reports of ${GROUP_SIZE} rows, ${roundTripMs} ms`,
		size: 200,
		contenders: [
			{ name: 'Send Report', measure },
			{ name: 'Send Many', measure: merge(ourSender(roundTripMs)) },
		],
		targets: [within(2, 'Send Report', 'Send Many')],
	};
}

const builtInReport: Contender['measure'] = async (lab, size) => {
	const send = await builtInSender(0)(lab);
	const parameters = {
		fromEmail: REPORT.from,
		toEmail: REPORT.to,
		subject: 'Open invoices',
		emailFormat: 'html',
		html: "={{ $('html').first().json.table }}",
		options: { allowUnauthorizedCerts: true, appendAttribution: false, fileAttachments: 'data' },
	};
	const nodes: NodeSpec[] = [
		{ type: 'html', typeVersion: 1.2, parameters: { operation: 'convertToHtmlTable' } },
		{
			type: 'convertToFile',
			typeVersion: 1.1,
			parameters: { operation: 'xlsx' },
			after: ['Start'],
		},
		{ ...send, parameters },
	];
	return timeNodes(lab, nodes, size, 1);
};

export const reportRows: Row[] = [
	{
		name: 'report',
		title: 'Send # rows as one report with its .xlsx, 0 ms',
		size: 10_000,
		contenders: [
			{ name: 'Send Report', measure: oneReport },
			{ name: 'built-in', peer: true, measure: builtInReport },
		],
		targets: [atMost(1, 'seconds', 'Send Report'), timesAsFast(2, 'Send Report', 'built-in')],
	},
	groups(0),
	groups(20),
	{
		name: 'report-tenfold',
		title: 'Send # rows as one report, and ten times as many, 0 ms',
		size: 5000,
		contenders: [
			{ name: 'Send Report', measure: oneReport },
			{ name: 'Send Report x10', times: 10, measure: oneReport },
		],
		targets: [within(12, 'Send Report x10', 'Send Report')],
	},
];
