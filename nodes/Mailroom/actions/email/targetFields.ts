import type { INodeProperties } from 'n8n-workflow';

import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import { optionsField } from '../../../shared/parameters/fields';
import { folderField, NO_FOLDER } from '../../../shared/parameters/folderField';
import { textField } from '../../../shared/parameters/plainFields';

export const uidField = textField('uid', 'UID', {
	placeholder: 'e.g. 1042',
	description:
		"The email's UID, as in the field 'uid' of a received item. IMAP takes several, separated by commas.",
	hint: 'Leave empty for the email that the item comes from',
});

export const sourceFolderField = folderField('folder', 'Folder', {
	default: NO_FOLDER,
	required: false,
	description: 'Where the email is',
	hint: 'Leave empty for the folder in which an earlier node received the email',
	displayOptions: imapOnly,
});

export function emailOptionsField(further: INodeProperties[] = []): INodeProperties {
	const uidValidity = textField('uidValidity', 'UID Validity', {
		description:
			"The folder's UIDVALIDITY when the UID was read. If it has changed since, the item fails.",
		hint: 'Leave empty for that of the received email',
		displayOptions: imapOnly,
	});
	return optionsField([...further, uidValidity, traceOption]);
}
