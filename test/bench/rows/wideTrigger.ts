import { mailroomNode, timeLastNode } from '../measure/actions';
import { ourTrigger, timePublished } from '../measure/triggers';
import type { Contender, Row } from '../row';
import { generateMails } from '../workloads/mails';
import { oneAndMany } from './oneAndMany';

type Measure = Contender['measure'];

const ROUND_TRIP_MS = 20;
const BATCHES = { batchSize: 100 };

interface Setting {
	folders?: number;
	flags?: string[];
	parameters?: object;
}

/** A backlog that is spread over INBOX and other folders. */
function backlog({ folders = 1, flags, parameters }: Setting): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const user = await lab.newMailbox('small', 0);
		const paths = ['INBOX', ...Array.from({ length: folders - 1 }, (_, at) => `Folder ${at}`)];
		const mails = [...generateMails('small', size, lab.seed)];
		for (const [at, folder] of paths.entries()) {
			user.write(
				mails.filter((_, index) => index % folders === at),
				{ folder, flags },
			);
		}
		await user.createFolder('Done');
		const options = { ...BATCHES, ...(folders > 1 && { otherFolders: paths.slice(1).join() }) };
		const node = await ourTrigger('imap', ROUND_TRIP_MS, options)(lab, host.n8n, user);
		Object.assign(node.parameters!, parameters);
		return timePublished(host, [node], size);
	};
}

/** An operation of the Trigger resource, on a trigger that has given up all its emails. */
function onGivenUp(operation: 'status' | 'retry'): Measure {
	return async (lab, size) => {
		const { n8n } = await lab.host();
		const user = await lab.newMailbox('small', size);
		const trigger = await ourTrigger('imap', 0, { maxAttempts: 1 })(lab, n8n, user);
		const stop = { type: 'stopAndError', parameters: { errorMessage: 'It failed' } };
		const failing = await n8n.createWorkflow([trigger, stop]);
		await failing.publish();
		// Each email fails one execution, and its report another.
		await failing.waitForExecutions(2 * size);
		await failing.unpublish();
		const node = await mailroomNode(lab, user, 'imap', 0, { resource: 'trigger', operation });
		const measurement = await timeLastNode(lab, [node], operation === 'status' ? 1 : size);
		await failing.delete();
		return measurement;
	};
}

const MOVING = { afterSuccess: 'move', moveTo: { __rl: true, mode: 'path', value: 'Done' } };

export const wideTriggerRows: Row[] = [
	{
		name: 'wide-trigger',
		title: `The trigger on 1 and on # small mails, 100 an execution, IMAP, ${ROUND_TRIP_MS} ms`,
		size: 5000,
		contenders: [
			...oneAndMany('one folder', backlog({})),
			...oneAndMany('ten folders', backlog({ folders: 10 })),
			...oneAndMany('moving', backlog({ parameters: MOVING })),
			...oneAndMany(
				'Flag Added',
				backlog({ flags: ['\\Flagged'], parameters: { event: 'flagAdded' } }),
			),
		],
	},
	{
		name: 'wide-status',
		title: 'Get Status and Retry on 1 and on # given-up mails',
		size: 200,
		contenders: [
			...oneAndMany('Get Status', onGivenUp('status')),
			...oneAndMany('Retry', onGivenUp('retry')),
		],
	},
];
