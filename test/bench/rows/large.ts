import type { Protocol } from '../Lab';
import { mailroomNode, timeLastNode } from '../measure/actions';
import { atMost, type Contender, type Row, within } from '../row';
import { generateMails } from '../workloads/mails';
import { oneAndMany } from './oneAndMany';

type Measure = Contender['measure'];

/**
 * From publishing until a new email's execution is stored, which shows that the trigger is past
 * the old ones. With `again`, the workflow has been through that once before.
 */
function publishing(protocol: Protocol, again: boolean): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const user = await lab.sharedMailbox('small', size, 'growing');
		const workflow = await host.n8n.createWorkflow([
			{
				type: 'mailroomTrigger',
				credentials: [await lab.credential(host.n8n, user, protocol, 0)],
				parameters: { authentication: protocol, options: { pollInterval: 1 } },
			},
		]);
		const publishAndDeliver = async () => {
			await workflow.publish();
			const [mail] = generateMails('small', 1, crypto.randomUUID());
			await user.deliver(mail.replace('<0.', `<${crypto.randomUUID()}.`));
		};
		if (again) {
			await publishAndDeliver();
			await workflow.waitForExecutions(1, 'success');
			await workflow.unpublish();
		}
		const { begunAt, executions, usage } = await host.observe(workflow, 1, publishAndDeliver);
		return { seconds: (executions[0].storedAt - begunAt) / 1000, ...usage };
	};
}

function getMany(parameters: object, outputs: number): Measure {
	return async (lab, size) => {
		const user = await lab.sharedMailbox('small', size);
		return timeLastNode(lab, [await mailroomNode(lab, user, 'imap', 0, parameters)], outputs);
	};
}

const newestTen = getMany({ order: 'newest', limit: 10 }, 10);

const filterForEachItem: Measure = async (lab, size) => {
	const user = await lab.newMailbox('small', size);
	const search = { filters: { subject: '={{ $json.subject }}' }, limit: 1 };
	const nodes = [
		await mailroomNode(lab, user, 'imap', 0, { returnAll: true }),
		await mailroomNode(lab, user, 'imap', 20, search),
	];
	return timeLastNode(lab, nodes, size);
};

export const largeRows: Row[] = [
	{
		name: 'large-publish',
		title: 'From publishing on # old mails until a new one has run, 0 ms',
		size: 100_000,
		contenders: [
			{ name: 'IMAP', measure: publishing('imap', false) },
			{ name: 'POP3', measure: publishing('pop3', false) },
			{ name: 'POP3, again', measure: publishing('pop3', true) },
		],
		targets: ['POP3', 'POP3, again'].flatMap((name) => [
			within(3, name, 'IMAP'),
			atMost(50, 'writtenMb', name),
		]),
	},
	{
		name: 'large-newest',
		title: 'Get Many: the newest 10 of # mails and of fifty times as many, IMAP, 0 ms',
		size: 2000,
		contenders: [
			{ name: 'Get Many', measure: newestTen },
			{ name: 'Get Many x50', times: 50, measure: newestTen },
		],
		targets: [within(3, 'Get Many x50', 'Get Many')],
	},
	{
		name: 'large-search',
		title: 'Get Many: a search of # mails that finds none, IMAP, 0 ms',
		size: 100_000,
		contenders: [
			{ name: 'From', measure: getMany({ filters: { from: 'nobody@example.com' } }, 0) },
			{ name: 'Subject', measure: getMany({ filters: { subject: 'Invoice' } }, 0) },
		],
	},
	{
		name: 'large-filters',
		title: 'Get Many with another filter for each of 1 and of # items, 20 ms',
		size: 200,
		contenders: oneAndMany('Get Many', filterForEachItem),
		targets: [within(10, 'Get Many, all', 'Get Many, 1')],
	},
];
