import { readFolderList } from '../../../../nodes/shared/parameters/folderField';

test.each([
	['Sent; Projects/2026', ['Sent', 'Projects/2026']],
	['Sent, "Doe, Jo", Archive', ['Sent', 'Doe, Jo', 'Archive']],
	[['Doe, Jo'], ['Doe, Jo']],
	[undefined, []],
])('%j is the folders %j', (typed, folders) => {
	expect(readFolderList(typed)).toEqual(folders);
});
