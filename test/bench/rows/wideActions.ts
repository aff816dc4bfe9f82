import type { NodeSpec } from '../../support/n8n';
import type { Protocol } from '../Lab';
import { mailroomNode, timeLastNode } from '../measure/actions';
import type { Contender, Row } from '../row';
import type { Workload } from '../workloads/mails';
import { oneAndMany } from './oneAndMany';

type Measure = Contender['measure'];

const ROUND_TRIP_MS = 20;

const folder = (value: string) => ({ __rl: true, mode: 'path', value });
const EDIT_FIELDS = {
	type: 'set',
	typeVersion: 3.4,
	parameters: { mode: 'raw', jsonOutput: '{}' },
};
const KEEP_ID = {
	type: 'code',
	typeVersion: 2,
	parameters: { jsCode: 'return $input.all().map(({ json }) => ({ json: { id: json.id } }));' },
};
const ITEMS_FOLDER = folder('={{ $json.path }}');

/** Acts on the items that Get Many gives, in a mailbox of its own. */
function onEmails(
	parameters: object,
	protocol: Protocol = 'imap',
	between: NodeSpec[] = [],
): Measure {
	return async (lab, size) => {
		const user = await lab.newMailbox('small', size);
		for (const name of ['Archive', 'Trash']) await user.createFolder(name);
		const read = await mailroomNode(lab, user, protocol, 0, { returnAll: true });
		const act = await mailroomNode(lab, user, protocol, ROUND_TRIP_MS, parameters);
		return timeLastNode(lab, [read, ...between, act], size);
	};
}

/** Copies the originals that Get Many gives into another account, which may have half of them. */
function appending(workload: Workload, { skipExisting = false } = {}): Measure {
	return async (lab, size) => {
		const source = await lab.sharedMailbox(workload, size);
		const options = { includeRaw: true, attachments: 'none' };
		const read = await mailroomNode(lab, source, 'imap', 0, { returnAll: true, options });
		const parameters = { operation: 'append', binaryProperty: 'raw', options: { skipExisting } };
		const target = await lab.newMailbox(workload, skipExisting ? size >> 1 : 0);
		const append = await mailroomNode(lab, target, 'imap', ROUND_TRIP_MS, parameters);
		return timeLastNode(lab, [read, append], size);
	};
}

/** An item for each folder. The folders are there already, unless the operation makes them. */
function onFolders(operation: string, parameters: object = {}): Measure {
	return async (lab, size) => {
		const user = lab.dovecot.user();
		const paths = Array.from({ length: size }, (_, index) => `Folder ${index}`);
		if (operation !== 'create') for (const path of paths) user.write([], { folder: path });
		const all = { resource: 'folder', operation, ...parameters };
		const node = await mailroomNode(lab, user, 'imap', ROUND_TRIP_MS, all);
		// One run lists them all, and INBOX.
		if (operation === 'getMany') return timeLastNode(lab, [node], size + 1);
		return timeLastNode(
			lab,
			[node],
			size,
			paths.map((path) => ({ json: { path } })),
		);
	};
}

function eachOnOneAndMany(measures: Record<string, Measure>) {
	return Object.entries(measures).flatMap(([name, measure]) => oneAndMany(name, measure));
}

export const wideActionRows: Row[] = [
	{
		name: 'wide-email-actions',
		title: `Each email action on 1 and on # items, ${ROUND_TRIP_MS} ms`,
		size: 200,
		contenders: eachOnOneAndMany({
			Get: onEmails({ operation: 'get' }),
			'Get, POP3': onEmails({ operation: 'get' }, 'pop3'),
			'Get by Message-ID': onEmails({ operation: 'get', findBy: 'messageId' }),
			'Get Thread': onEmails({ operation: 'getThread' }),
			Move: onEmails({ operation: 'move', moveTo: folder('Archive') }),
			'Move, behind Edit Fields': onEmails(
				{ operation: 'move', moveTo: folder('Archive') },
				'imap',
				[EDIT_FIELDS],
			),
			Copy: onEmails({ operation: 'copy', copyTo: folder('Archive') }),
			'Move to Trash': onEmails({ operation: 'moveToTrash' }),
			'Set Flags': onEmails({ operation: 'setFlags', addKeywords: 'Done' }),
			Delete: onEmails({ operation: 'delete' }),
			'Delete, behind Code': onEmails({ operation: 'delete' }, 'imap', [KEEP_ID]),
			'Delete, POP3': onEmails({ operation: 'delete' }, 'pop3'),
			Append: appending('small'),
			'Append, skipping existing': appending('small', { skipExisting: true }),
			'Append, the mix': appending('mix'),
		}),
	},
	{
		name: 'wide-test-connection',
		title: `Test Connection, ${ROUND_TRIP_MS} ms`,
		size: 1,
		contenders: [
			{ name: 'IMAP', measure: onEmails({ operation: 'testConnection' }) },
			{ name: 'POP3', measure: onEmails({ operation: 'testConnection' }, 'pop3') },
		],
	},
	{
		name: 'wide-folder-actions',
		title: `Each folder action on 1 and on # folders, ${ROUND_TRIP_MS} ms`,
		size: 50,
		contenders: eachOnOneAndMany({
			'Get Many': onFolders('getMany', { options: { includeStatus: true } }),
			Create: onFolders('create', { path: '={{ $json.path }}' }),
			Rename: onFolders('rename', { folder: ITEMS_FOLDER, newPath: '=Old {{ $json.path }}' }),
			Delete: onFolders('delete', { folder: ITEMS_FOLDER }),
			Status: onFolders('status', { folder: ITEMS_FOLDER }),
			Quota: onFolders('quota', { folder: ITEMS_FOLDER }),
		}),
	},
];
