import type { ListResponse } from 'imapflow';
import type { IDataObject } from 'n8n-workflow';

import { holdsMail, listFolders, listWithStatus, specialUseOf } from '../../../mail/imap/list';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { switchField } from '../../../shared/parameters/plainFields';
import type { ActionRun } from '../ActionRun';
import type { Operation } from '../operation';
import { alikeItems, COUNTS, folderCounts } from './onFolders';

const includeStatusOption = switchField('includeStatus', 'Include Status', {
	description: "Whether to add each folder's counts of all and of unread emails",
});

function folderFields(folder: ListResponse, includeStatus: boolean): IDataObject {
	return {
		folder: folder.path,
		name: folder.name,
		parent: folder.parentPath,
		delimiter: folder.delimiter ?? '',
		specialUse: specialUseOf(folder),
		holdsEmails: holdsMail(folder),
		subscribed: Boolean(folder.subscribed),
		...(includeStatus && folderCounts(folder.status)),
	};
}

async function getFolders(run: ActionRun): Promise<void> {
	const groups = await alikeItems(run, (item) => item.isOn('options.includeStatus'));
	for (const [{ index, connection, plan: includeStatus }] of groups) {
		await run.attempt([{ index }], async () => {
			const session = await connection.imap();
			const folders = await (includeStatus
				? listWithStatus(session, COUNTS)
				: listFolders(session));
			run.output(
				index,
				folders.map((folder) => ({ json: folderFields(folder, includeStatus) })),
			);
		});
	}
}

export const getMany: Operation = {
	option: {
		name: 'Get Many',
		value: 'getMany',
		action: 'Get many folders',
		description: 'List the folders of the account',
	},
	fields: [optionsField([includeStatusOption, traceOption])],
	run: getFolders,
};
