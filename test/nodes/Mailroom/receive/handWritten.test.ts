import { NodeHelpers } from 'n8n-workflow';

import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { MailroomTrigger } from '../../../../nodes/MailroomTrigger/MailroomTrigger.node';
import { readFolder } from '../../../../nodes/shared/parameters/folderField';
import { fakeHost } from '../../../support/fakeHost';
import { sampleMail } from '../../../support/sampleMail';
import { count, failsWith, mailroom, serverWith } from './setup';

test.each([
	{ filters: { status: 'unread' } },
	{ filters: { withoutFlags: 'Flagged', gmailSearch: 'is:unread', withFlags: 'Seen' } },
	{ afterReceive: 'move', moveTo: 'Archive' },
	{ folder: 'Archive' },
	{ folder: { __rl: true, mode: 'list', value: 'Archive' } },
	{ operation: 'wait', includeExisting: true, folder: { mode: 'path', value: 'Archive' } },
])('POP3 refuses %j, and deletes nothing', async (parameters) => {
	const server = await serverWith([sampleMail('One')]);
	const { run } = mailroom(server, { afterReceive: 'delete', ...parameters });
	await expect(run()).rejects.toMatchObject(failsWith('NOT_SUPPORTED'));
	expect(count(server, 'DELE')).toBe(0);
});

test('POP3 takes the status that filters nothing', async () => {
	const server = await serverWith([sampleMail('One')]);
	expect(await mailroom(server, { filters: { status: 'all' } }).run()).toHaveLength(1);
});

test('the trigger keeps a status on POP3 through OAuth2', () => {
	const filters = { status: 'unread' };
	const { host } = fakeHost(new MailroomTrigger(), {
		parameters: { authentication: 'oAuth2', protocol: 'pop3', filters },
	});
	expect(host.getNodeParameter('filters', 0)).toEqual(filters);
});

describe.each([new Mailroom(), new MailroomTrigger()])('$description.name', (nodeType) => {
	const locator = (value: string) => ({ __rl: true, mode: 'list', value });

	test.each([
		[{ authentication: 'imap' }, 'INBOX', 1],
		[{ authentication: 'imap', protocol: 'pop3' }, 'Archive', 1],
		[{ authentication: 'builtIn' }, 'Archive', 1],
		[{ authentication: 'oAuth2' }, 'Archive', 1],
		[{ authentication: 'oAuth2', protocol: 'pop3' }, 'Archive', 1],
		[{ authentication: 'oAuth2', protocol: 'pop3' }, 'INBOX', 0],
		[{ authentication: 'pop3', protocol: 'imap' }, 'Archive', 1],
		[{ authentication: 'pop3' }, 'INBOX', 0],
	])('with %j and %s, keeps the folder and shows %d field', (saved, path, shown) => {
		const folder = locator(path);
		const node = fakeHost(nodeType, { parameters: { ...saved, folder } }).host.getNode();
		const fields = nodeType.description.properties.filter(
			(field) =>
				field.name === 'folder' &&
				field.type !== 'hidden' &&
				NodeHelpers.displayParameter(node.parameters, field, node, null),
		);
		expect(node.parameters.folder).toEqual(folder);
		expect(fields).toHaveLength(shown);
	});
});

test.each([
	' Done ',
	{ mode: 'path', value: ' Done ' },
	{ __rl: true, mode: 'list', value: 'Done' },
])('%j names a folder', (value) => expect(readFolder(value)).toBe('Done'));

test("a retry of the trigger's report does not run the newest email", async () => {
	const server = await serverWith([sampleMail('One')]);
	const { host, run } = fakeHost(new MailroomTrigger(), {
		credential: server.credential(),
		parameters: { authentication: 'pop3' },
	});
	Object.assign(host, { getMode: () => 'retry' });
	await expect(run()).rejects.toMatchObject(failsWith('DELIVERY_EXPIRED'));
});
